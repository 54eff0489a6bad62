package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
)

const anyLoopbackPort = "127.0.0.1:0"

// listen opens the address that was asked for, or the one of the last run.
func (s storage) listen(ctx context.Context, address string) (net.Listener, error) {
	advice := ""
	if address == "" && s.folder != nil {
		if last, err := os.ReadFile(s.folder.Path("address")); err == nil {
			address, advice = strings.TrimSpace(string(last)), "; the data folder was last served there, and clients expect it"
		}
	}
	if address == "" {
		address = anyLoopbackPort
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, advice)
	}
	host, _, _ := net.SplitHostPort(address)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if s.folder != nil {
		if err := s.folder.Write("address", []byte(net.JoinHostPort(host, port)+"\n")); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}
	return namedListener{listener, host}, nil
}

// namedListener remembers the host as it was given, for the certificate.
type namedListener struct {
	net.Listener
	host string
}

// reachableAt is where a client on this machine finds a listener.
func reachableAt(listener net.Listener) *net.TCPAddr {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return &address
}

// certificateHosts are the names and addresses by which a listener can be reached.
func certificateHosts(listener net.Listener) []string {
	names := []string{"localhost", "127.0.0.1", "::1", "kubernetes", "kubernetes.default", "kubernetes.default.svc", reachableAt(listener).IP.String()}
	if named, ok := listener.(namedListener); ok && named.host != "" {
		names = append(names, named.host)
	}
	if listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		if host, err := os.Hostname(); err == nil {
			names = append(names, host)
		}
		addresses, _ := net.InterfaceAddrs() // without them, clients can still use a name
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok {
				names = append(names, network.IP.String())
			}
		}
	}
	return names
}
