package apiserver

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/cbor"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	"k8s.io/apiserver/pkg/features"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/apiserver/pkg/server/filters"
	"k8s.io/apiserver/pkg/server/healthz"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/controlplane"
	controlplaneserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	"k8s.io/kubernetes/pkg/kubeapiserver"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
	"github.com/crdkit/crdkit/internal/release"
)

// newChainConfig takes the steps of upstream's app.NewConfig. single is nil for a replica.
func newChainConfig(o options.CompletedOptions, single *standalone, dials *dialing, openAPI openAPIConfigs) (*app.Config, error) {
	g := genericConfig{options: o, openAPI: openAPI}
	for _, step := range []func() error{g.configureServing, g.configureLoopback, g.configureStorage, g.configureAuth} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	g.readMutatingPoliciesFromBeta()
	if err := dials.configure(&g); err != nil {
		return nil, err
	}
	if single != nil {
		single.configure(g.Config, g.informers)
	}
	kube, resolver, initializers, err := app.CreateKubeAPIServerConfig(o, g.Config, g.informers, g.storage)
	if err != nil {
		return nil, err
	}
	plane := kube.ControlPlane
	authentication := webhook.NewDefaultAuthenticationInfoResolverWrapper(plane.ProxyTransport, g.EgressSelector, g.LoopbackClientConfig, g.TracerProvider)
	extensions, err := controlplaneserver.CreateAPIExtensionsConfig(*g.Config, g.informers, initializers, o.CompletedOptions, o.MasterCount, resolver, authentication)
	if err != nil {
		return nil, err
	}
	aggregator, err := controlplaneserver.CreateAggregatorConfig(*g.Config, o.CompletedOptions, g.informers, resolver, plane.ProxyTransport, plane.PeerProxy, initializers)
	if err != nil {
		return nil, err
	}
	chain := &app.Config{Options: o, KubeAPIs: kube, ApiExtensions: extensions, Aggregator: aggregator}
	dials.configureChain(chain)
	if single != nil {
		single.configureChain(chain)
	}
	return chain, nil
}

// genericConfig applies the options as upstream's BuildGenericConfig does. That
// function always generates an RSA key, which is slow.
type genericConfig struct {
	*genericserver.Config
	options   options.CompletedOptions
	openAPI   openAPIConfigs
	client    kubernetes.Interface
	informers informers.SharedInformerFactory
	storage   *serverstorage.DefaultStorageFactory
}

func (g *genericConfig) configureServing() error {
	codecs := legacyscheme.Codecs
	if utilfeature.DefaultFeatureGate.Enabled(features.CBORServingAndStorage) {
		codecs = serializer.NewCodecFactory(legacyscheme.Scheme, serializer.WithSerializer(cbor.NewSerializerInfo))
	}
	g.Config = genericserver.NewConfig(codecs)
	g.Flagz, g.MergedResourceConfig = g.options.Flagz, controlplane.DefaultAPIResourceConfigSource()
	g.AggregatedDiscoveryGroupManager = aggregated.NewResourceManager("apis")
	g.LongRunningFunc = filters.BasicLongRunningRequestCheck(sets.NewString("watch", "proxy"), sets.NewString("attach", "exec", "proxy", "log", "portforward"))
	// The check on logging starts a goroutine that never ends.
	for _, checks := range []*[]healthz.HealthChecker{&g.HealthzChecks, &g.LivezChecks, &g.ReadyzChecks} {
		*checks = slices.DeleteFunc(*checks, func(check healthz.HealthChecker) bool { return check == healthz.LogHealthz })
	}
	if err := g.options.GenericServerRunOptions.ApplyTo(g.Config); err != nil {
		return err
	}
	g.EffectiveVersion = release.Effective()
	if g.options.MasterCount > 1 {
		// Upstream's identity is the host's, and replicas may share a host.
		g.APIServerID += fmt.Sprintf("-%.3x", sha256.Sum256([]byte(g.options.SecureServing.Listener.Addr().String())))
	}
	return g.options.SecureServing.SecureServingOptions.ApplyTo(&g.SecureServing)
}

// configureLoopback sets up the client by which the server calls itself.
func (g *genericConfig) configureLoopback() error {
	authority, err := pki.NewAuthority("loopback", pki.Decade)
	if err != nil {
		return err
	}
	pair, err := authority.Serving([]string{genericserver.LoopbackClientServerNameOverride}, pki.Decade)
	if err != nil {
		return err
	}
	certificate, err := dynamiccertificates.NewStaticSNICertKeyContent("loopback", pair.Cert, pair.Key, genericserver.LoopbackClientServerNameOverride)
	if err != nil {
		return err
	}
	g.SecureServing.SNICerts = append([]dynamiccertificates.SNICertKeyContentProvider{certificate}, g.SecureServing.SNICerts...)
	if g.LoopbackClientConfig, err = g.SecureServing.NewLoopbackClientConfig(rand.Text(), authority.Cert); err != nil {
		return err
	}
	g.LoopbackClientConfig.ContentType, g.LoopbackClientConfig.DisableCompression = runtime.ContentTypeProtobuf, true
	g.LoopbackClientConfig.WarningHandler = rest.NoWarnings{}
	if g.client, err = kubernetes.NewForConfig(g.LoopbackClientConfig); err != nil {
		return err
	}
	g.informers = informers.NewSharedInformerFactoryWithOptions(g.client, 10*time.Minute, informers.WithTransform(func(object any) (any, error) {
		if metadata, err := meta.Accessor(object); err == nil && metadata.GetManagedFields() != nil {
			metadata.SetManagedFields(nil)
		}
		return object, nil
	}))
	if err := g.options.Features.ApplyTo(g.Config, g.client, g.informers); err != nil {
		return err
	}
	if err := g.options.EgressSelector.ApplyTo(g.Config); err != nil {
		return err
	}
	return g.options.Traces.ApplyTo(g.EgressSelector, g.Config)
}

func (g *genericConfig) configureStorage() (err error) {
	if err := g.options.APIEnablement.ApplyTo(g.Config, g.MergedResourceConfig, legacyscheme.Scheme); err != nil {
		return err
	}
	etcd := g.options.Etcd
	etcd.StorageConfig.Transport.TracerProvider = g.TracerProvider
	if g.EgressSelector != nil {
		etcd.StorageConfig.Transport.EgressLookup = g.EgressSelector.Lookup
	}
	factory := kubeapiserver.NewStorageFactoryConfigEffectiveVersion(g.EffectiveVersion)
	factory.APIResourceConfig = g.MergedResourceConfig
	if g.storage, err = factory.Complete(etcd).New(); err != nil {
		return err
	}
	g.storage.StorageConfig.StorageObjectCountTracker = g.StorageObjectCountTracker
	return etcd.ApplyWithStorageFactoryTo(g.storage, g.Config)
}

// configureAuth sets up authentication, authorization and auditing.
func (g *genericConfig) configureAuth() error {
	g.OpenAPIConfig, g.OpenAPIV3Config = g.openAPI()
	untilDrained := wait.ContextForChannel(g.DrainedNotify())
	err := g.options.Authentication.ApplyTo(untilDrained, &g.Authentication, g.SecureServing, g.EgressSelector,
		g.OpenAPIConfig, g.OpenAPIV3Config, g.client, g.informers, g.APIServerID)
	if err != nil {
		return err
	}
	var usesRBAC bool
	g.Authorization.Authorizer, g.RuleResolver, usesRBAC, err = controlplaneserver.BuildAuthorizer(untilDrained, g.options.CompletedOptions, g.EgressSelector, g.APIServerID, g.informers)
	if err != nil {
		return fmt.Errorf("invalid authorization config: %w", err)
	}
	if !usesRBAC {
		g.DisabledPostStartHooks.Insert(rbacrest.PostStartHookName)
	}
	return g.options.Audit.ApplyTo(g.Config)
}
