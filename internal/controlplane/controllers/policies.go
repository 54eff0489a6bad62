package controllers

import (
	"context"
	"sync"
	"time"

	apiextensionsscheme "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/scheme"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/controller-manager/pkg/informerfactory"
	upstreamcontroller "k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	"k8s.io/kubernetes/pkg/controller/validatingadmissionpolicystatus"
	"k8s.io/kubernetes/pkg/generated/openapi"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"
)

// quotaResync is far below upstream's five minutes, for which a quota that came
// before its CRD would refuse all of that CRD's objects.
const quotaResync = 10 * time.Second

// policyControllers write the status of quotas and admission policies. The first
// watches every resource, and the second holds every schema, so both start on demand.
func (c *clients) policyControllers(ctx context.Context) []builder {
	policies := c.informers.Admissionregistration().V1().ValidatingAdmissionPolicies()
	return []builder{
		c.onDemand(c.informers.Core().V1().ResourceQuotas().Informer(), func() (controller, error) { return c.newQuotaController(ctx) }),
		c.onDemand(policies.Informer(), func() (controller, error) {
			schemas := resolver.NewDefinitionsSchemaResolver(openapi.GetOpenAPIDefinitions, scheme.Scheme, apiextensionsscheme.Scheme).
				Combine(&resolver.ClientDiscoveryResolver{Discovery: c.typed.Discovery()})
			return validatingadmissionpolicystatus.NewController(policies, c.typed.AdmissionregistrationV1().ValidatingAdmissionPolicies(),
				&validating.TypeChecker{SchemaResolver: schemas, RestMapper: c.mapper})
		}),
	}
}

func (c *clients) newQuotaController(ctx context.Context) (controller, error) {
	configuration, err := quotainstall.NewQuotaConfigurationForControllers(generic.ListerFuncForResourceFunc(c.informers.ForResource), c.informers)
	if err != nil {
		return nil, err
	}
	custom, started := metadatainformer.NewSharedInformerFactory(c.metadata, 0), make(chan struct{})
	close(started)
	upstream, err := resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
		QuotaClient:               c.typed.CoreV1(),
		ResourceQuotaInformer:     c.informers.Core().V1().ResourceQuotas(),
		ResyncPeriod:              upstreamcontroller.StaticResyncPeriodFunc(quotaResync),
		InformerFactory:           informerfactory.NewInformerFactory(c.informers, custom),
		ReplenishmentResyncPeriod: upstreamcontroller.NoResyncPeriodFunc,
		DiscoveryFunc:             c.typed.Discovery().ServerPreferredNamespacedResources,
		IgnoredResourcesFunc:      configuration.IgnoredResources,
		InformersStarted:          started,
		Registry:                  generic.NewRegistry(configuration.Evaluators()),
		UpdateFilter:              quotainstall.DefaultUpdateFilter(),
	})
	return runFunc(func(ctx context.Context) {
		defer custom.Shutdown()
		var syncing sync.WaitGroup
		defer syncing.Wait()
		discovery := &pacedDiscovery{ServerResourcesInterface: c.typed.Discovery(), done: ctx.Done(), crds: c.crds}
		syncing.Go(func() { upstream.Sync(ctx, discovery.ServerPreferredNamespacedResources, busyDiscovery) })
		upstream.Run(ctx, workers)
	}), err
}
