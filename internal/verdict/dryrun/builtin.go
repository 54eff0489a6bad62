package dryrun

import (
	"errors"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/endpoints"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	genericserver "k8s.io/apiserver/pkg/server"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/server/resourceconfig"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	apiservicerest "k8s.io/kube-aggregator/pkg/registry/apiservice/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/controlplane"
	controlplaneserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	admissionregistrationrest "k8s.io/kubernetes/pkg/registry/admissionregistration/rest"
	apiserverinternalrest "k8s.io/kubernetes/pkg/registry/apiserverinternal/rest"
	appsrest "k8s.io/kubernetes/pkg/registry/apps/rest"
	authenticationrest "k8s.io/kubernetes/pkg/registry/authentication/rest"
	authorizationrest "k8s.io/kubernetes/pkg/registry/authorization/rest"
	autoscalingrest "k8s.io/kubernetes/pkg/registry/autoscaling/rest"
	batchrest "k8s.io/kubernetes/pkg/registry/batch/rest"
	certificatesrest "k8s.io/kubernetes/pkg/registry/certificates/rest"
	coordinationrest "k8s.io/kubernetes/pkg/registry/coordination/rest"
	discoveryrest "k8s.io/kubernetes/pkg/registry/discovery/rest"
	eventsrest "k8s.io/kubernetes/pkg/registry/events/rest"
	flowcontrolrest "k8s.io/kubernetes/pkg/registry/flowcontrol/rest"
	lifecyclerest "k8s.io/kubernetes/pkg/registry/lifecycle/rest"
	networkingrest "k8s.io/kubernetes/pkg/registry/networking/rest"
	noderest "k8s.io/kubernetes/pkg/registry/node/rest"
	policyrest "k8s.io/kubernetes/pkg/registry/policy/rest"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	resourcerest "k8s.io/kubernetes/pkg/registry/resource/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	storagerest "k8s.io/kubernetes/pkg/registry/storage/rest"
	migrationrest "k8s.io/kubernetes/pkg/registry/storagemigration/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// administrator authorizes the one caller that there is.
var administrator = authorizerfactory.NewAlwaysAllowAuthorizer()

// builtInGroups maps each built-in API group to a function that builds its
// storage once.
func (s *Server) builtInGroups() map[string]func() (kinds, error) {
	groups := map[string]func() (kinds, error){
		// Nothing is left in it, but no CRD can fill it either.
		"extensions": func() (kinds, error) { return nil, nil },
	}
	for _, provider := range []controlplaneserver.RESTStorageProvider{
		coreProvider{},
		crdProvider{},
		apiServiceProvider{},
		admissionregistrationrest.RESTStorageProvider{Authorizer: administrator},
		apiserverinternalrest.StorageProvider{},
		appsrest.StorageProvider{},
		authenticationrest.RESTStorageProvider{},
		authorizationrest.RESTStorageProvider{Authorizer: administrator, RuleResolver: administrator},
		autoscalingrest.RESTStorageProvider{},
		batchrest.RESTStorageProvider{},
		certificatesrest.RESTStorageProvider{Authorizer: administrator},
		coordinationrest.RESTStorageProvider{},
		discoveryrest.StorageProvider{},
		eventsrest.RESTStorageProvider{},
		flowcontrolrest.RESTStorageProvider{},
		lifecyclerest.RESTStorageProvider{},
		migrationrest.RESTStorageProvider{},
		networkingrest.RESTStorageProvider{},
		noderest.RESTStorageProvider{},
		policyrest.RESTStorageProvider{},
		rbacrest.RESTStorageProvider{Authorizer: administrator},
		resourcerest.RESTStorageProvider{Authorizer: administrator, NamespaceClient: namespaceClient{namespaces: s.namespaces}},
		schedulingrest.RESTStorageProvider{},
		storagerest.RESTStorageProvider{},
	} {
		groups[provider.GroupName()] = sync.OnceValues(func() (kinds, error) { return s.install(provider) })
	}
	return groups
}

// enabledAPIs applies --runtime-config to upstream's defaults.
func enabledAPIs(runtimeConfig map[string]string) (*serverstorage.ResourceConfig, error) {
	options := genericoptions.APIEnablementOptions{RuntimeConfig: runtimeConfig}
	if err := errors.Join(options.Validate(legacyscheme.Scheme, extensionsserver.Scheme, aggregatorscheme.Scheme)...); err != nil {
		return nil, err
	}
	enabled := controlplane.DefaultAPIResourceConfigSource()
	enabled.EnableVersions(apiextensionsv1.SchemeGroupVersion, apiregistrationv1.SchemeGroupVersion)
	return resourceconfig.MergeAPIResourceConfigs(enabled, runtimeConfig, legacyscheme.Scheme)
}

// install does for one group what upstream's InstallAPIs does, less the routes.
func (s *Server) install(provider controlplaneserver.RESTStorageProvider) (kinds, error) {
	group, err := provider.NewRESTStorage(s.enabled, noStorage)
	if err != nil {
		return nil, err
	}
	if len(group.VersionedResourcesStorageMap) == 0 {
		return nil, nil
	}
	lifecycle, err := genericserver.NewResourceExpirationEvaluator(s.release)
	if err != nil {
		return nil, err
	}
	if err := lifecycle.RemoveUnavailableKinds(provider.GroupName(), group.Scheme, group.VersionedResourcesStorageMap, s.enabled); err != nil {
		return nil, err
	}
	served := kinds{}
	equivalents := runtime.NewEquivalentResourceRegistry()
	for version, storages := range group.VersionedResourcesStorageMap {
		groupVersion := schema.GroupVersion{Group: provider.GroupName(), Version: version}
		for name, storage := range storages {
			if strings.Contains(name, "/") {
				continue
			}
			kind, err := endpoints.GetResourceKind(groupVersion, storage, group.Scheme)
			if err != nil {
				return nil, err
			}
			equivalents.RegisterKindFor(groupVersion.WithResource(name), "", kind)
			if served[kind], err = s.newBuiltIn(group.Scheme, equivalents, kind, name, storage); err != nil {
				return nil, err
			}
		}
	}
	return served, nil
}

func (s *Server) newBuiltIn(scheme *runtime.Scheme, equivalents runtime.EquivalentResourceMapper, kind schema.GroupVersionKind, name string, storage rest.Storage) (*Resource, error) {
	sample, err := scheme.New(kind)
	if err != nil {
		return nil, err
	}
	sample.GetObjectKind().SetGroupVersionKind(kind)
	codec := typedCodec{scheme: scheme, sample: sample}
	r := &Resource{
		server:   s,
		kind:     kind,
		resource: kind.GroupVersion().WithResource(name),
		storage:  storage,
		codec:    codec,
		interfaces: &admission.RuntimeObjectInterfaces{
			ObjectCreater: scheme, ObjectTyper: scheme, ObjectDefaulter: scheme, ObjectConvertor: scheme,
			EquivalentResourceMapper: equivalents,
		},
		fieldManager: sync.OnceValues(func() (*managedfields.FieldManager, error) {
			types, err := builtInTypes(sample)
			if err != nil {
				return nil, err
			}
			return managedfields.NewDefaultFieldManager(types, runtime.UnsafeObjectConvertor(scheme), scheme, scheme, kind, codec.hub(), "", resetFields(storage))
		}),
	}
	if deprecation.IsDeprecated(sample, int(s.release.Major()), int(s.release.Minor())) {
		r.deprecation = deprecation.WarningMessage(sample)
	}
	return r, nil
}

// resetFields are those that a write to the main resource cannot own.
func resetFields(storage rest.Storage) map[fieldpath.APIVersion]fieldpath.Filter {
	switch storage := storage.(type) {
	case rest.ResetFieldsStrategy:
		return fieldpath.NewExcludeFilterSetMap(storage.GetResetFields())
	case rest.ResetFieldsFilterStrategy:
		return storage.GetResetFieldsFilter()
	}
	return nil
}

type crdProvider struct{}

func (crdProvider) GroupName() string { return apiextensionsv1.GroupName }

func (crdProvider) NewRESTStorage(_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (genericserver.APIGroupInfo, error) {
	storage, err := customresourcedefinition.NewREST(extensionsserver.Scheme, options)
	return genericserver.APIGroupInfo{
		Scheme:                       extensionsserver.Scheme,
		VersionedResourcesStorageMap: map[string]map[string]rest.Storage{"v1": {"customresourcedefinitions": storage}},
	}, err
}

type apiServiceProvider struct{}

func (apiServiceProvider) GroupName() string { return apiregistrationv1.GroupName }

func (apiServiceProvider) NewRESTStorage(enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (genericserver.APIGroupInfo, error) {
	return apiservicerest.NewRESTStorage(enabled, options, false), nil
}
