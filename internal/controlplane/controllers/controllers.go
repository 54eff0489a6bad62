// Package controllers runs the few of upstream's controllers that API
// clients rely on: garbage collection, namespace deletion,
// ClusterRole aggregation, default ServiceAccounts, and the release of volumes'
// finalizers. With simulated nodes it also runs the scheduler and the
// controllers of workloads.
package controllers

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	"k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/controller/volume/pvcprotection"
	"k8s.io/kubernetes/pkg/controller/volume/pvprotection"
	"k8s.io/kubernetes/pkg/controller/volume/vacprotection"

	"github.com/crdkit/crdkit/internal/controlplane/nodes"
)

const workers = 4

// Options choose what runs. The zero value runs nothing that has to do with Pods.
type Options struct {
	// Nodes are the simulated nodes. With any, the scheduler and the controllers of
	// workloads run too. The fields below only count then.
	Nodes nodes.Options
	// RootCA verifies the server, and is published in every namespace.
	RootCA []byte
	// SigningCert and SigningKey (PEM) sign approved certificate requests. They may be empty.
	SigningCert, SigningKey []byte
	// TokenKey (PEM) signs the tokens of ServiceAccounts' Secrets. It may be empty.
	TokenKey []byte
	// HasAPIEndpoints says that the API server itself keeps the endpoints of the kubernetes Service.
	HasAPIEndpoints bool
}

// controller is what upstream's controllers have in common.
type controller interface {
	Run(ctx context.Context, workers int)
}

// runFunc is a controller that chooses its own number of workers.
type runFunc func(context.Context)

func (r runFunc) Run(ctx context.Context, _ int) { r(ctx) }

// builder makes a controller. It must then be run, if only to release its queues.
type builder func() (controller, error)

// clients are what the controllers share.
type clients struct {
	config    *rest.Config
	typed     kubernetes.Interface
	metadata  metadata.Interface
	informers informers.SharedInformerFactory
	// mapper is kept up to date by the garbage collector, and so is crds.
	mapper meta.ResettableRESTMapper
	crds   *changeSignal
	// onDelete is called by the garbage collector with the namespace of each deleted object.
	onDelete func(namespace string)
	// fail stops all controllers.
	fail func(error)
}

// Run runs the controllers of a server that has no replicas, until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	return run(ctx, config, options, newFastNamespaceController)
}

// RunElected runs the controllers whenever this replica leads, until ctx ends.
func RunElected(ctx context.Context, config *rest.Config, options Options) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := runOneTerm(ctx, config, options, client); err != nil {
			return err
		}
	}
	return nil
}

func runOneTerm(ctx context.Context, config *rest.Config, options Options, client kubernetes.Interface) error {
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	terms := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "crdkit-controllers"},
			Client:     client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: rand.Text()},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { terms <- term },
			OnStoppedLeading: func() {},
		},
	})
	var electing sync.WaitGroup
	defer electing.Wait()
	defer resign() // only once the controllers have stopped
	if err != nil {
		return err
	}
	electing.Go(func() { elector.Run(campaign) })
	select {
	case <-ctx.Done():
		return nil
	case term := <-terms:
		term, end := context.WithCancel(term)
		defer end()
		defer context.AfterFunc(ctx, end)()
		return run(term, config, options, newUpstreamNamespaceController)
	}
}

func run(ctx context.Context, config *rest.Config, options Options, newNamespaces func(context.Context, *clients) (controller, error)) error {
	c, err := newClients(config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	var failOnce sync.Once
	c.fail = func(err error) {
		failOnce.Do(func() { failure = err })
		stop()
	}
	hasNodes := options.Nodes.Count > 0
	builders := append(c.basicControllers(ctx),
		func() (controller, error) { return newNamespaces(ctx, c) },
		func() (controller, error) { return newCollector(ctx, c, hasNodes) })
	if hasNodes {
		builders = append(builders, c.workloadControllers(ctx, options)...)
	}
	c.buildAndRun(ctx, builders, hasNodes)
	c.informers.Shutdown()
	return failure
}

// buildAndRun returns once ctx has ended and the controllers have stopped.
func (c *clients) buildAndRun(ctx context.Context, builders []builder, cachesFirst bool) {
	var built []controller
	for _, build := range builders {
		controller, err := build()
		if err != nil {
			if ctx.Err() == nil {
				c.fail(err)
			}
			break
		}
		built = append(built, controller)
	}
	c.informers.Start(ctx.Done())
	if cachesFirst {
		c.awaitCaches(ctx)
	}
	var running sync.WaitGroup
	for _, controller := range built {
		running.Go(func() { controller.Run(ctx, workers) })
	}
	running.Wait()
}

func newClients(config *rest.Config) (_ *clients, err error) {
	c := &clients{config: rest.CopyConfig(config), crds: newChangeSignal(), onDelete: func(string) {}}
	c.config.UserAgent = "crdkit-controllers"
	if c.typed, err = kubernetes.NewForConfig(c.config); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfig(c.config); err != nil {
		return nil, err
	}
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.typed.Discovery()))
	c.informers = informers.NewSharedInformerFactoryWithOptions(c.typed, 0, informers.WithTransform(func(object any) (any, error) {
		if metadata, err := meta.Accessor(object); err == nil && metadata.GetManagedFields() != nil {
			metadata.SetManagedFields(nil)
		}
		return object, nil
	}))
	return c, nil
}

// awaitCaches spares controllers the 100 ms that each sleeps if it finds a cache empty.
// It gives up soon, so that an API that is turned off holds back only those that need it.
func (c *clients) awaitCaches(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	c.informers.WaitForCacheSyncWithContext(ctx)
}

func (c *clients) basicControllers(ctx context.Context) []builder {
	logger, core := klog.FromContext(ctx), c.informers.Core().V1()
	return []builder{
		func() (controller, error) {
			return clusterroleaggregation.NewClusterRoleAggregation(c.informers.Rbac().V1().ClusterRoles(), c.typed.RbacV1()), nil
		},
		func() (controller, error) {
			return serviceaccount.NewServiceAccountsController(logger, core.ServiceAccounts(), core.Namespaces(), c.typed, serviceaccount.DefaultServiceAccountsControllerOptions())
		},
		func() (controller, error) {
			return pvcprotection.NewPVCProtectionController(logger, core.PersistentVolumeClaims(), core.Pods(), c.typed)
		},
		func() (controller, error) {
			return pvprotection.NewPVProtectionController(logger, core.PersistentVolumes(), c.typed)
		},
		func() (controller, error) {
			return vacprotection.NewVACProtectionController(logger, c.typed, core.PersistentVolumeClaims(), core.PersistentVolumes(), c.informers.Storage().V1().VolumeAttributesClasses())
		},
		c.newStrandedPodRemover,
	}
}
