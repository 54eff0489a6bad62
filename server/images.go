package server

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/process"
)

// checkImages refuses Images on any server that others may use, or that may hold Pods from before.
func checkImages(options Options) error {
	var cause string
	switch {
	case len(options.Images) == 0:
		return nil
	case options.Nodes == 0:
		return errors.New("--image needs a node for its Pods: add --nodes 1")
	case options.DataDir != "":
		cause = "--data-dir"
	case len(options.Etcd.URLs) > 0:
		cause = "--etcd"
	case options.Listen != "" && !isLoopback(options.Listen):
		cause = fmt.Sprintf("--listen %q", options.Listen)
	default:
		return nil
	}
	return fmt.Errorf("--image cannot be used with %s: whoever can create a Pod can run its command, so it needs a throwaway server on loopback", cause)
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// newRunner returns nil if there are no Images.
func (s *Server) newRunner(options Options, listener net.Listener, k keys, scratch string) (*process.Runner, error) {
	if len(options.Images) == 0 {
		return nil, nil
	}
	if address := listener.Addr().(*net.TCPAddr); !address.IP.IsLoopback() {
		return nil, fmt.Errorf("--image needs a server on loopback, but %q is %s", options.Listen, address)
	}
	runner, err := process.NewRunner(process.Options{
		Images:   options.Images,
		Server:   listener.Addr().String(),
		CA:       k.Authority.Cert,
		Dir:      filepath.Join(scratch, "processes"),
		Warnings: options.Warnings,
		Stopping: s.ended.Done(),
	})
	if err != nil {
		return nil, err
	}
	s.onClose(func() error {
		if s.hasStarted { // else the start's own error says why nothing ran
			runner.WarnOfUnusedImages()
		}
		runner.Close()
		return nil
	})
	return runner, nil
}
