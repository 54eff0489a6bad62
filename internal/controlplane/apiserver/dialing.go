package apiserver

import (
	"net/http"
	"net/url"
	"slices"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/admission"
	webhookinit "k8s.io/apiserver/pkg/admission/plugin/webhook/initializer"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/egressselector"
	"k8s.io/apiserver/pkg/util/webhook"
	registrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregatorserver "k8s.io/kube-aggregator/pkg/apiserver"
	registrationlisters "k8s.io/kube-aggregator/pkg/client/listers/apiregistration/v1"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"

	"github.com/crdkit/crdkit/internal/controlplane/network"
)

// dialing routes the server's calls to Pods, Services and nodes through package network.
type dialing struct {
	config   Config
	network  *network.Network
	resolver webhook.ServiceResolver
	// apiServices is set once the aggregator is built.
	apiServices registrationlisters.APIServiceLister
}

// configure runs before admission and the three servers' configurations are made.
func (d *dialing) configure(g *genericConfig) error {
	if g.EgressSelector != nil {
		return nil // an envtest suite's own tunnel carries these calls
	}
	self, err := url.Parse(g.LoopbackClientConfig.Host)
	if err != nil {
		return err
	}
	d.network = network.New(g.client, g.informers, network.Options{Processes: d.config.Processes, DialEndpoints: g.options.EnableAggregatorRouting})
	d.resolver = aggregatorserver.NewLoopbackServiceResolver(d.network, self)
	// Upstream's other way to set a resolver is global. This decorator is first because the others hide the plugin's methods.
	plugins, webhooks := g.options.Admission.GenericAdmission, webhookinit.NewPluginInitializer(d.network.WrapWebhookClients, d.resolver)
	plugins.Decorators = slices.Insert(plugins.Decorators, 0, admission.Decorator(admission.DecoratorFunc(func(plugin admission.Interface, _ string) admission.Interface {
		webhooks.Initialize(plugin)
		return plugin
	})))
	return nil
}

// configureChain runs once the three servers' configurations are made.
func (d *dialing) configureChain(chain *app.Config) {
	if d.network == nil {
		return
	}
	conversion := &chain.ApiExtensions.ExtraConfig
	upstreamClients := conversion.AuthResolverWrapper
	conversion.AuthResolverWrapper = func(next webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
		return d.network.WrapWebhookClients(upstreamClients(next))
	}
	conversion.ServiceResolver, chain.Aggregator.ExtraConfig.ServiceResolver = d.resolver, d.resolver

	kube, front := &chain.KubeAPIs.ControlPlane, chain.Aggregator.GenericConfig
	kube.ProxyTransport = d.network.ProxyTransport()
	kube.Generic.AdmissionControl = admission.NewChainHandler(kube.Generic.AdmissionControl, network.ConnectCheck{Network: d.network, RealKubelets: d.config.RealKubelets})
	if !d.config.RealKubelets {
		dial := d.network.KubeletDialer(front.DrainedNotify())
		chain.KubeAPIs.KubeletClientConfig.Lookup = func(egressselector.NetworkContext) (utilnet.DialFunc, error) { return dial, nil }
	}
	addFilters := front.BuildHandlerChainFunc
	front.BuildHandlerChainFunc = func(handler http.Handler, config *genericserver.Config) http.Handler {
		if !d.config.RealKubelets {
			handler = d.network.ServeLogs(handler)
		}
		find := func(name string) (*registrationv1.APIService, error) { return d.apiServices.Get(name) }
		return addFilters(d.network.ExplainUnavailableAPIs(handler, find), config)
	}
}
