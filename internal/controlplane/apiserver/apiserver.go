// Package apiserver runs upstream's kube-apiserver inside the process.
//
// It assembles the same chain of servers as the stock program, but starts faster:
// it skips the sleeps, and builds rarely used parts on the first request.
package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/cel/environment"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/crdkit/crdkit/internal/controlplane/network"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// Config describes a server.
type Config struct {
	// Options are the stock program's flags. SecureServing.Listener must be set.
	Options *options.ServerRunOptions
	// Etcd, if set, is the one client for all storage, and says that no other
	// server shares that storage. There is then no watch cache, and none of the
	// waits by which upstream keeps replicas in step.
	Etcd *clientv3.Client
	// Processes, if set, answer the calls to their Pods and Services. Other such calls fail.
	Processes network.Processes
	// RealKubelets lets the server dial the addresses of Nodes.
	RealKubelets bool
}

// Server is a running kube-apiserver.
type Server struct {
	// Loopback has every permission, and is not subject to rate limits.
	Loopback *rest.Config

	connections *trackingListener
	stop        context.CancelFunc
	stopped     chan struct{}
	err         error
}

const (
	// startTimeout is under the minute after which upstream's hooks end the process.
	startTimeout = 50 * time.Second
	cancelGrace  = 10 * time.Second
	// drainTimeout is how long requests in flight have to finish at shutdown.
	drainTimeout = time.Second
	// stopTimeout bounds upstream's shutdown, which waits for ever if etcd has gone.
	stopTimeout = 15 * time.Second
)

// NewOptions returns the stock program's defaults.
func NewOptions() *options.ServerRunOptions {
	buildLock.Lock()
	defer buildLock.Unlock()
	return options.NewServerRunOptions()
}

// buildLock serializes construction, because upstream writes to globals during it.
var buildLock sync.Mutex

// Start returns once the server is ready. It takes over the listener.
func Start(ctx context.Context, config Config) (*Server, error) {
	serving := config.Options.SecureServing
	s := &Server{connections: track(serving.Listener), stopped: make(chan struct{})}
	serving.Listener = s.connections
	run, err := s.build(ctx, config)
	if err != nil {
		return nil, errors.Join(err, s.connections.Close())
	}
	var running context.Context
	running, s.stop = context.WithCancel(context.Background())
	go func() {
		defer close(s.stopped)
		s.err = run(running)
	}()
	// Upstream ends the process if it is stopped during its start-up hooks.
	waiting, release := withGrace(ctx)
	defer release()
	if err := errors.Join(s.awaitReady(waiting), ctx.Err()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// withGrace returns a context that ends cancelGrace after ctx does.
func withGrace(ctx context.Context) (_ context.Context, release func()) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cancelGrace, cancel) })
	return graceful, func() {
		stop()
		cancel()
	}
}

func (s *Server) build(ctx context.Context, config Config) (run func(context.Context) error, err error) {
	buildLock.Lock()
	defer buildLock.Unlock()
	// Construction is single-threaded, so the slow parts that need no options run beside it.
	openAPI := sync.OnceValues(newOpenAPIConfigs)
	var precomputing sync.WaitGroup
	defer precomputing.Wait()
	precomputing.Go(func() { openAPI() })
	precomputing.Go(func() { environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()) })
	completed, err := config.Options.Complete(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(completed.Validate()...); err != nil {
		return nil, err
	}
	var single *standalone
	if config.Etcd != nil {
		single = &standalone{options: completed, stores: newStores(config.Etcd), services: newServiceGate()}
	}
	dials := &dialing{config: config}
	chain, err := newChainConfig(completed, single, dials, openAPI)
	if err != nil {
		return nil, err
	}
	complete, err := chain.Complete()
	if err != nil {
		return nil, err
	}
	aggregator, err := app.CreateServerChain(complete)
	if err != nil {
		return nil, err
	}
	dials.apiServices = aggregator.APIRegistrationInformers.Apiregistration().V1().APIServices().Lister()
	front := aggregator.GenericAPIServer
	s.Loopback = rest.CopyConfig(front.LoopbackClientConfig)
	// Close ends connections itself, where net/http would give HTTP/2 clients a second to leave.
	front.ShutdownTimeout = time.Millisecond
	if single == nil {
		prepared, err := aggregator.PrepareRun()
		return prepared.Run, err
	}
	// Only a server that has run can end the goroutines that building it started.
	preparing, release := withGrace(ctx)
	defer release()
	if run, err = single.prepare(preparing, chain, aggregator); err != nil {
		front.Destroy()
	}
	return run, err
}

var passingChecks = lazyregexp.New(`(?m)^\[\+\].*\n`)

func (s *Server) awaitReady(ctx context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(s.Loopback)
	if err != nil {
		return err
	}
	var last []byte
	err = wait.PollUntilContextTimeout(ctx, 4*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		select {
		case <-s.stopped:
			return false, errors.New("it stopped")
		default:
		}
		var status int
		body, _ := client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).StatusCode(&status).Raw()
		if len(body) > 0 {
			last = body
		}
		return status == http.StatusOK, nil
	})
	if err == nil {
		return nil
	}
	// Every hook waits for the informers, and only their own check says which one is stuck.
	stuck, failure := client.RESTClient().Get().AbsPath("/readyz/informer-sync").Timeout(time.Second).DoRaw(context.WithoutCancel(ctx))
	if failure != nil && len(stuck) > 0 {
		return fmt.Errorf("the API server did not become ready; does a feature gate need an API that is off? %s", stuck)
	}
	return fmt.Errorf("the API server did not become ready: %w\n%s", err, passingChecks().ReplaceAll(last, nil))
}

// Stopped is closed once the server has stopped, for whatever reason.
func (s *Server) Stopped() <-chan struct{} { return s.stopped }

// Close stops the server, and returns the error that it stopped with.
func (s *Server) Close() error {
	s.stop()
	select {
	case <-s.stopped:
	case <-time.After(drainTimeout):
	}
	s.connections.closeAll()
	select {
	case <-s.stopped:
		return s.err
	case <-time.After(stopTimeout):
		return errors.Join(fmt.Errorf("the API server did not stop within %s; is etcd down?", stopTimeout), s.connections.abandon())
	}
}

// delegate is the next server in the chain.
func delegate(server *genericserver.GenericAPIServer) *genericserver.GenericAPIServer {
	return server.NextDelegate().(*genericserver.GenericAPIServer)
}
