// Package controllers runs the few of upstream's controllers that API
// clients rely on: garbage collection, namespace deletion,
// ClusterRole aggregation, default ServiceAccounts, and the release of volumes'
// finalizers. Nothing here runs Pods.
package controllers

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	"k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/controller/volume/pvcprotection"
	"k8s.io/kubernetes/pkg/controller/volume/pvprotection"
	"k8s.io/kubernetes/pkg/controller/volume/vacprotection"
)

const workers = 4

// controller is what upstream's controllers have in common.
type controller interface {
	Run(ctx context.Context, workers int)
}

// clients are what the controllers share.
type clients struct {
	config    *rest.Config
	typed     kubernetes.Interface
	metadata  metadata.Interface
	informers informers.SharedInformerFactory
	// onDelete is called by the garbage collector with the namespace of each deleted object.
	onDelete func(namespace string)
}

// Run runs the controllers of a server that has no replicas, until ctx ends.
func Run(ctx context.Context, config *rest.Config) error {
	return run(ctx, config, newFastNamespaceController)
}

// RunElected runs the controllers whenever this replica leads, until ctx ends.
func RunElected(ctx context.Context, config *rest.Config) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := runOneTerm(ctx, config, client); err != nil {
			return err
		}
	}
	return nil
}

func runOneTerm(ctx context.Context, config *rest.Config, client kubernetes.Interface) error {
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
		return run(term, config, newUpstreamNamespaceController)
	}
}

func run(ctx context.Context, config *rest.Config, newNamespaces func(context.Context, *clients) (controller, error)) (err error) {
	c := &clients{config: rest.CopyConfig(config), onDelete: func(string) {}}
	c.config.UserAgent = "crdkit-controllers"
	if c.typed, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	if c.metadata, err = metadata.NewForConfig(c.config); err != nil {
		return err
	}
	c.informers = informers.NewSharedInformerFactory(c.typed, 0)

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer c.informers.Shutdown()
	defer running.Wait()
	defer stop()
	logger, core := klog.FromContext(ctx), c.informers.Core().V1()
	for _, build := range []func() (controller, error){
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
		func() (controller, error) { return newNamespaces(ctx, c) },
		func() (controller, error) { return newCollector(ctx, c) },
	} {
		controller, err := build()
		if err != nil {
			return err
		}
		running.Go(func() { controller.Run(ctx, workers) })
	}
	c.informers.Start(ctx.Done())
	<-ctx.Done()
	return nil
}
