//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/keyutil"
)

// server is crdkit serve, or stock etcd and kube-apiserver, on loopback.
type server struct {
	folder    string
	processes []*exec.Cmd
	host      string
	client    *http.Client
}

// starter starts a server's processes, and returns an administrator's access.
type starter func(context.Context, *server) (*rest.Config, error)

// withServer starts a server, calls use once it is ready, and gives the seconds that the server took to stop.
func (b *bench) withServer(ctx context.Context, start starter, use func(*server) error) (stop float64, err error) {
	s := new(server)
	if s.folder, err = os.MkdirTemp(b.work, "server-"); err != nil {
		return 0, err
	}
	defer func() {
		began := time.Now()
		for _, process := range slices.Backward(s.processes) {
			_ = process.Process.Signal(syscall.SIGTERM)
			_ = process.Wait() // stock etcd ends by the signal
		}
		stop = time.Since(began).Seconds()
	}()
	config, err := start(ctx, s)
	if err != nil {
		return 0, err
	}
	if s.client, err = rest.HTTPClientFor(config); err != nil {
		return 0, err
	}
	s.host = config.Host
	if err := eventually(ctx, func() error { return s.send(ctx, http.MethodGet, "/readyz", "") }); err != nil {
		return 0, err
	}
	return 0, use(s)
}

func (s *server) spawn(ctx context.Context, line ...string) error {
	process := exec.CommandContext(ctx, line[0], line[1:]...)
	process.Dir = s.folder
	if err := process.Start(); err != nil {
		return err
	}
	s.processes = append(s.processes, process)
	return nil
}

func (b *bench) serve(durable bool) starter {
	return func(ctx context.Context, s *server) (config *rest.Config, err error) {
		kubeconfig := filepath.Join(s.folder, "kubeconfig")
		line := []string{b.crdkit, "serve", "--kubeconfig", kubeconfig}
		if durable {
			line = append(line, "--data-dir", "data")
		}
		if err := s.spawn(ctx, line...); err != nil {
			return nil, err
		}
		err = eventually(ctx, func() (err error) {
			config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
			return err
		})
		return config, err
	}
}

func (b *bench) stock(durable bool) starter {
	return func(ctx context.Context, s *server) (*rest.Config, error) {
		var ports [3]string
		for i := range ports {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return nil, err
			}
			ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
			if err := listener.Close(); err != nil {
				return nil, err
			}
		}
		token, etcd := rand.Text(), "http://127.0.0.1:"+ports[0]
		key, err := keyutil.MakeEllipticPrivateKeyPEM()
		return &rest.Config{Host: "https://127.0.0.1:" + ports[2], BearerToken: token, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, errors.Join(err,
			os.WriteFile(filepath.Join(s.folder, "key"), key, 0o600),
			os.WriteFile(filepath.Join(s.folder, "tokens"), []byte(token+",admin,admin,system:masters\n"), 0o600),
			s.spawn(ctx, b.peer("etcd"), "--data-dir=data", "--unsafe-no-fsync="+strconv.FormatBool(!durable),
				"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://127.0.0.1:"+ports[1]),
			s.spawn(ctx, b.peer("kube-apiserver"), "--etcd-servers="+etcd, "--cert-dir=.", "--secure-port="+ports[2],
				"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
				"--token-auth-file=tokens", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/12",
				"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file=key", "--service-account-signing-key-file=key"))
	}
}

// open returns the body of a successful response.
func (s *server) open(ctx context.Context, method, path, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.host+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.Join(fmt.Errorf("%s %s: %s", method, path, response.Status), response.Body.Close())
	}
	return response.Body, nil
}

func (s *server) send(ctx context.Context, method, path, body string) error {
	answer, err := s.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, answer)
	return errors.Join(err, answer.Close())
}

func eventually(ctx context.Context, try func() error) (last error) {
	_ = wait.PollUntilContextTimeout(ctx, 3*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	return last
}
