package apiserver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/registry/generic"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/informers"
	aggregatorserver "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// standalone holds the start-up shortcuts that are safe when no other server shares the storage.
type standalone struct {
	options   options.CompletedOptions
	stores    *stores
	informers informers.SharedInformerFactory
	bootstrap *bootstrap
	services  serviceGate
}

// configure runs before admission and the three servers' configurations are made.
func (s *standalone) configure(config *genericserver.Config, shared informers.SharedInformerFactory) {
	s.informers = shared
	config.SkipOpenAPIInstallation = true // see serveOpenAPIOnDemand
	s.bootstrap = newBootstrap(s.options, config)
	skipEmptyPolicies(s.options, config, shared)
}

// configureChain runs once the three servers' configurations are made.
func (s *standalone) configureChain(chain *app.Config) {
	for _, getter := range []*generic.RESTOptionsGetter{
		&chain.KubeAPIs.ControlPlane.Generic.RESTOptionsGetter,
		&chain.ApiExtensions.GenericConfig.RESTOptionsGetter,
		&chain.ApiExtensions.ExtraConfig.CRDRESTOptionsGetter,
		&chain.Aggregator.GenericConfig.RESTOptionsGetter,
	} {
		*getter = sharedClientOptions{*getter, s.stores}
	}
	kube, extensions := chain.KubeAPIs.ControlPlane.Generic, chain.ApiExtensions.GenericConfig
	kube.AdmissionControl = admission.NewChainHandler(s.services, kube.AdmissionControl)
	extensions.AdmissionControl = admission.NewChainHandler(extensions.AdmissionControl, backdater{admission.NewHandler(admission.Update)})
}

// prepare takes the place of the aggregator's PrepareRun.
func (s *standalone) prepare(ctx context.Context, chain *app.Config, aggregator *aggregatorserver.APIAggregator) (run func(context.Context) error, err error) {
	front := aggregator.GenericAPIServer
	var preparing errgroup.Group
	preparing.Go(func() error { return s.bootstrap.createMissing(ctx, s.stores) })
	serveOpenAPIOnDemand(front, chain.Aggregator.GenericConfig.Config)
	err = errors.Join(front.AddPostStartHook("reconcile-default-objects", s.bootstrap.reconcileExisting), front.AddPostStartHook("probe-service-allocators", s.services.probe), s.startInformersFirst(aggregator))
	// Upstream records a stack trace for each of some hundred health checks, so a short stack saves time.
	preparing.Go(func() error {
		run = front.PrepareRun().RunWithContext
		return nil
	})
	err = errors.Join(err, preparing.Wait())
	return run, err
}

// startInformersFirst holds back the start-up hooks until the caches are full.
// Started together, as upstream has it, each hook finds them empty and sleeps
// for 100 ms, and some do so twice.
func (s *standalone) startInformersFirst(aggregator *aggregatorserver.APIAggregator) error {
	const crdInformers, first = "start-apiextensions-informers", "start-informers-first"
	front := aggregator.GenericAPIServer
	// Upstream runs the front server's hooks all at once, and never those of its delegates.
	// So the delegates' hook maps are free to hold two stages, which are run below.
	early, late := delegate(delegate(front)), delegate(front)
	hooks := front.PostStartHooks()
	clear(early.PostStartHooks())
	early.PostStartHooks()[crdInformers] = hooks[crdInformers]
	delete(hooks, crdInformers)
	clear(late.PostStartHooks())
	maps.Copy(late.PostStartHooks(), hooks)
	clear(hooks)

	return front.AddPostStartHook(first, func(hook genericserver.PostStartHookContext) error {
		// One connection first, or each informer would dial its own.
		if client, err := discovery.NewDiscoveryClientForConfig(hook.LoopbackClientConfig); err == nil {
			client.RESTClient().Get().AbsPath("/livez/ping").Do(hook)
		}
		early.RunPostStartHooks(hook)
		aggregator.APIRegistrationInformers.Start(hook.Done())
		s.informers.Start(hook.Done())
		// With a closed channel, these report without waiting.
		now := make(chan struct{})
		close(now)
		err := wait.PollUntilContextCancel(hook, 2*time.Millisecond, false, func(context.Context) (bool, error) {
			return allTrue(s.informers.WaitForCacheSync(now)) && allTrue(aggregator.APIRegistrationInformers.WaitForCacheSync(now)), nil
		})
		if err == nil {
			late.RunPostStartHooks(hook)
		}
		return nil
	})
}

func allTrue[K comparable](flags map[K]bool) bool {
	return !slices.Contains(slices.Collect(maps.Values(flags)), false)
}
