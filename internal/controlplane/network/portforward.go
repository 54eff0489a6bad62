package network

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc/test/bufconn"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilproxy "k8s.io/apimachinery/pkg/util/proxy"
	"k8s.io/apiserver/pkg/util/proxy"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
)

// The kubelet's defaults.
const (
	streamIdleTimeout     = 4 * time.Hour
	streamCreationTimeout = 30 * time.Second
)

// KubeletDialer returns a dialer that ignores its address. It leads to one kubelet
// API in memory, which serves port-forward from the first call until stopped is closed.
func (n *Network) KubeletDialer(stopped <-chan struct{}) func(ctx context.Context, network, address string) (net.Conn, error) {
	listen := sync.OnceValues(func() (*bufconn.Listener, error) { return n.serveKubelet(stopped) })
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		listener, err := listen()
		if err != nil {
			return nil, err
		}
		return listener.DialContext(ctx)
	}
}

func (n *Network) serveKubelet(stopped <-chan struct{}) (*bufconn.Listener, error) {
	// Upstream's client insists on TLS, but checks no certificate.
	pair, err := pki.NewAuthority("kubelet", pki.Decade)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	listener := bufconn.Listen(64 << 10)
	paths := http.NewServeMux()
	paths.Handle("/portForward/{namespace}/{pod}", proxy.NewTranslatingHandler(http.HandlerFunc(n.servePortForward), unwrapWebSocket(listener), wsstream.IsWebSocketRequestWithTunnelingProtocol))
	server := &http.Server{Handler: paths, ErrorLog: log.New(io.Discard, "", 0)}
	go func() {
		_ = server.Serve(tls.NewListener(resumableListener{listener}, &tls.Config{Certificates: []tls.Certificate{certificate}}))
	}()
	go func() {
		<-stopped
		_ = server.Close()
	}()
	return listener, nil
}

// unwrapWebSocket unwraps the SPDY stream in kubectl's WebSocket, as the kubelet does on nodes that
// declare that feature. Upstream's handler only works in front of a proxy, so this calls the listener again.
func unwrapWebSocket(listener *bufconn.Listener) http.Handler {
	transport := &http.Transport{
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	return proxy.NewTunnelingHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		location := &url.URL{Scheme: "https", Host: "kubelet", Path: r.URL.Path}
		utilproxy.NewUpgradeAwareHandler(location, transport, false, true, plainErrors{}).ServeHTTP(w, r)
	}))
}

type plainErrors struct{}

func (plainErrors) Error(w http.ResponseWriter, _ *http.Request, err error) {
	http.Error(w, err.Error(), http.StatusInternalServerError)
}

// resumableListener's connections time out as sockets do. An upgrade interrupts a
// read by a deadline, and TLS would take bufconn's own error for a permanent one.
type resumableListener struct{ net.Listener }

func (l resumableListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return resumableConn{conn}, nil
}

type resumableConn struct{ net.Conn }

func (c resumableConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if os.IsTimeout(err) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

func (n *Network) servePortForward(w http.ResponseWriter, r *http.Request) {
	options, err := portforward.NewV4Options(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	pod, err := n.client.CoreV1().Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	forwarder := portForwarder{ctx, func(port int32) (string, error) { return n.routePod(pod, port) }}
	portforward.ServePortForward(w, r, forwarder, pod.Name, string(pod.UID), options, streamIdleTimeout, streamCreationTimeout, portforward.SupportedProtocols)
}

type portForwarder struct {
	// session ends with the client's connection. The context that upstream passes never does.
	session context.Context
	route   func(port int32) (string, error)
}

func (f portForwarder) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	address, err := f.route(port)
	if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(f.session, "tcp", address)
	if err != nil {
		return err
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(f.session, hangUp)()
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	// An error here would end the client's whole session, and only says that one side hung up.
	_, _ = io.Copy(stream, conn)
	return nil
}
