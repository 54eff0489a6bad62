// Package server runs the real Kubernetes API inside your process: upstream's
// kube-apiserver on an embedded etcd, ready in a fraction of a second.
//
// Every built-in kind and every feature of CRDs works, and so do garbage
// collection, namespace deletion, ClusterRole aggregation and default
// ServiceAccounts. With Options.Nodes, workloads run on simulated nodes. In a
// test, use package servertest.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/controlplane/apiserver"
	"github.com/crdkit/crdkit/internal/controlplane/controllers"
	"github.com/crdkit/crdkit/internal/controlplane/logs"
	"github.com/crdkit/crdkit/internal/controlplane/nodes"
	"github.com/crdkit/crdkit/internal/live/install"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/system/tempdir"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Options describe a server. The zero value is a throwaway one on a free
// loopback port, with fresh keys.
type Options struct {
	// CRDs are files and folders whose CustomResourceDefinitions are served by the
	// time that Start returns. Other objects in them are left out.
	CRDs []string
	// Apply are files and folders whose objects are applied by then. Custom resources that
	// need a webhook or CRD of an operator in Images wait up to a minute for it.
	Apply []string

	// Nodes is the number of simulated nodes, up to 5,000. With any, upstream's
	// scheduler and controllers run, and Pods become Ready though no container
	// runs. Replicas must all have the same number.
	Nodes int
	// Images runs containers as local processes, in place of their images:
	// {"controller": "./bin/manager"}. A name matches any registry, and any tag unless
	// it has one. A command is split like a shell's words. Whoever can create a Pod can
	// run it, so Images needs Nodes, and no DataDir, Etcd or Listen beyond loopback.
	Images map[string]string
	// Warnings is told why a command of Images failed or never ran, with its last output.
	Warnings io.Writer

	// Listen is the host:port to serve on. The default is the address that DataDir
	// was last served on, or else a free port of 127.0.0.1.
	Listen string
	// Hosts are further names and addresses for the serving certificate, such as
	// a load balancer's.
	Hosts []string

	// DataDir makes the server durable: objects, keys and address are kept there.
	DataDir string
	// Etcd makes the server one of several replicas on an etcd cluster.
	Etcd Etcd

	// KubernetesVersion is a release from "1.34" to "1.37", the default. It and
	// FeatureGates are global to the process: the first server or check chooses,
	// and a later one that differs, also by leaving a gate out, is an error.
	KubernetesVersion string
	// FeatureGates turns upstream's features on or off.
	FeatureGates map[string]bool
	// RuntimeConfig turns APIs on or off, such as the beta ones that a feature
	// needs: {"resource.k8s.io/v1beta2": "true"}.
	RuntimeConfig map[string]string
	// Logs receives Kubernetes' logs, which are dropped by default. They go
	// through klog, so this too holds for the whole process. What your own code
	// logs through klog still goes to standard error.
	Logs io.Writer
}

// Etcd says how to reach an etcd cluster. Replicas keep their shared keys there.
type Etcd struct {
	// URLs are the members' client URLs.
	URLs []string
	// CAFile, CertFile and KeyFile are PEM files for TLS.
	CAFile, CertFile, KeyFile string
}

// Server is a running API server.
type Server struct {
	config     *rest.Config
	hasStarted bool

	// undo holds the steps that Close runs, in reverse order.
	undo      []func() error
	closeOnce sync.Once
	closeErr  error
	// ended is cancelled by Close, or with the cause of a failure.
	ended context.Context
	end   context.CancelCauseFunc
}

// Start returns a server that is ready. ctx bounds only the start: the server
// runs until Close. A start that fails leaves nothing behind.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := new(Server)
	s.ended, s.end = context.WithCancelCause(context.Background())
	if err := s.start(ctx, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.hasStarted = true
	return s, nil
}

func (s *Server) start(ctx context.Context, options Options) error {
	if err := nodes.CheckCount(options.Nodes); err != nil {
		return err
	}
	if err := checkImages(options); err != nil {
		return err
	}
	logs.KubernetesTo(options.Logs)
	_, runtimeConfig, err := release.Emulate(release.Settings{Version: options.KubernetesVersion, FeatureGates: options.FeatureGates, RuntimeConfig: options.RuntimeConfig})
	if err != nil {
		return err
	}
	options.RuntimeConfig = runtimeConfig
	objects, err := readObjects(ctx, options)
	if err != nil {
		return err
	}
	scratch, err := tempdir.New()
	if err != nil {
		return err
	}
	s.onClose(scratch.Remove)
	store, err := s.openStorage(ctx, options, scratch.Path)
	if err != nil {
		return err
	}
	keys, err := loadKeys(ctx, store)
	if err != nil {
		return err
	}
	listener, err := store.listen(ctx, options.Listen)
	if err != nil {
		return err
	}
	s.config = keys.adminConfig(listener)
	settings, err := newSettings(ctx, listener, store, keys, options, scratch.Path)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	runner, err := s.newRunner(options, listener, keys, scratch.Path)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if runner != nil {
		settings.Processes = runner
	}
	api, err := apiserver.Start(ctx, settings)
	if err != nil {
		return err
	}
	s.onClose(api.Close)
	s.failOn(api.Stopped(), func() error { return errors.New("the API server stopped") })

	workloads := controllers.Options{
		Nodes:  nodes.Options{Count: options.Nodes, Processes: runner},
		RootCA: keys.Authority.Cert, SigningCert: keys.Authority.Cert, SigningKey: keys.Authority.Key, TokenKey: keys.Tokens,
	}
	s.runControllers(api.Loopback, workloads, len(options.Etcd.URLs) > 0)
	if err := s.awaitNodes(ctx, api.Loopback, options.Nodes); err != nil {
		return err
	}
	return apply(ctx, api.Loopback, objects, runner)
}

func readObjects(ctx context.Context, options Options) (objects []*manifest.Object, err error) {
	if objects, err = install.ReadCRDs(ctx, options.CRDs); err != nil {
		return nil, err
	}
	found, err := install.Read(ctx, options.Apply, nil)
	return append(objects, found...), err
}

func (s *Server) runControllers(config *rest.Config, options controllers.Options, replicated bool) {
	run := controllers.Run
	if replicated {
		run = controllers.RunElected
	}
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(s.ended, config, options); err != nil {
			s.end(fmt.Errorf("running the controllers: %w", err))
		}
	})
	s.onClose(func() error {
		running.Wait()
		return nil
	})
}

// awaitNodes also returns if the server fails, whose cause Close then gives.
func (s *Server) awaitNodes(ctx context.Context, config *rest.Config, count int) error {
	if count == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ended, cancel)()
	return controllers.AwaitNodes(ctx, config, count)
}

func (s *Server) onClose(undo func() error) { s.undo = append(s.undo, undo) }

// failOn ends the server if a part of it stops by itself.
func (s *Server) failOn(stopped <-chan struct{}, cause func() error) {
	go func() {
		select {
		case <-stopped:
			s.end(cause())
		case <-s.ended.Done():
		}
	}()
}

// Config returns an administrator's access, with no limit on the rate of
// requests. Each call gives a copy.
func (s *Server) Config() *rest.Config { return rest.CopyConfig(s.config) }

// Done is closed when the server is closed or has failed, as when its disk
// does. After a failure, Close returns the cause.
func (s *Server) Done() <-chan struct{} { return s.ended.Done() }

// Close stops the server and removes all but its DataDir. It may be called
// more than once.
func (s *Server) Close() error {
	s.closeOnce.Do(func() {
		s.end(nil)
		if cause := context.Cause(s.ended); !errors.Is(cause, context.Canceled) {
			s.closeErr = cause
		}
		for _, undo := range slices.Backward(s.undo) {
			s.closeErr = errors.Join(s.closeErr, undo())
		}
	})
	return s.closeErr
}
