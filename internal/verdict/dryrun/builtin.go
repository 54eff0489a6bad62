package dryrun

import (
	"errors"
	"fmt"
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

// administrator allows everything, since every request is an administrator's.
var administrator = authorizerfactory.NewAlwaysAllowAuthorizer()

// apiGroup is what one built-in API group serves.
type apiGroup struct {
	kinds map[schema.GroupVersionKind]*endpoint
	// discovery has each group/version and group/version/Kind, also those of subresources.
	discovery []string
}

// lazyGroups maps each built-in API group to a function that builds its storage once.
func (b *builtIns) lazyGroups() map[string]func() (apiGroup, error) {
	groups := map[string]func() (apiGroup, error){
		// This group serves nothing any more, but no CRD can use its name either.
		"extensions": func() (apiGroup, error) { return apiGroup{}, nil },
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
		resourcerest.RESTStorageProvider{Authorizer: administrator, NamespaceClient: namespaceClient{}},
		schedulingrest.RESTStorageProvider{},
		storagerest.RESTStorageProvider{},
	} {
		groups[provider.GroupName()] = sync.OnceValues(func() (apiGroup, error) {
			group, err := b.install(provider)
			if err != nil {
				return apiGroup{}, fmt.Errorf("preparing API group %q: %w", provider.GroupName(), err)
			}
			return group, nil
		})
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

// install does for one group what upstream's InstallAPIs does, except for the HTTP routes.
func (b *builtIns) install(provider controlplaneserver.RESTStorageProvider) (served apiGroup, err error) {
	group, err := provider.NewRESTStorage(b.enabled, noStorage)
	if err != nil || len(group.VersionedResourcesStorageMap) == 0 {
		return served, err
	}
	lifecycle, err := genericserver.NewResourceExpirationEvaluator(b.release)
	if err != nil {
		return served, err
	}
	if err := lifecycle.RemoveUnavailableKinds(provider.GroupName(), group.Scheme, group.VersionedResourcesStorageMap, b.enabled); err != nil {
		return served, err
	}
	served.kinds = map[schema.GroupVersionKind]*endpoint{}
	equivalents := runtime.NewEquivalentResourceRegistry()
	for version, storages := range group.VersionedResourcesStorageMap {
		groupVersion := schema.GroupVersion{Group: provider.GroupName(), Version: version}
		for name, storage := range storages {
			kind, err := endpoints.GetResourceKind(groupVersion, storage, group.Scheme)
			if err != nil {
				return served, err
			}
			served.discovery = append(served.discovery, groupVersion.String(), groupVersion.String()+"/"+kind.Kind)
			if strings.Contains(name, "/") {
				continue
			}
			equivalents.RegisterKindFor(groupVersion.WithResource(name), "", kind)
			if served.kinds[kind], err = b.newEndpoint(group.Scheme, equivalents, kind, name, storage); err != nil {
				return served, err
			}
		}
	}
	return served, nil
}

func (b *builtIns) newEndpoint(scheme *runtime.Scheme, equivalents runtime.EquivalentResourceMapper, kind schema.GroupVersionKind, name string, storage rest.Storage) (*endpoint, error) {
	sample, err := scheme.New(kind)
	if err != nil {
		return nil, err
	}
	sample.GetObjectKind().SetGroupVersionKind(kind)
	codec := typedCodec{scheme: scheme, sample: sample}
	e := &endpoint{
		kind:     kind,
		resource: kind.GroupVersion().WithResource(name),
		storage:  storage,
		codec:    codec,
		interfaces: &admission.RuntimeObjectInterfaces{
			ObjectCreater: scheme, ObjectTyper: scheme, ObjectDefaulter: scheme, ObjectConvertor: scheme,
			EquivalentResourceMapper: equivalents,
		},
		types: sync.OnceValues(func() (managedfields.TypeConverter, error) { return builtInTypes(sample) }),
		newFieldManager: func(types managedfields.TypeConverter) (*managedfields.FieldManager, error) {
			return managedfields.NewDefaultFieldManager(types, runtime.UnsafeObjectConvertor(scheme), scheme, scheme, kind, codec.hub(), "", resetFields(storage))
		},
	}
	if deprecation.IsDeprecated(sample, int(b.release.Major()), int(b.release.Minor())) {
		e.deprecation = deprecation.WarningMessage(sample)
	}
	return e, nil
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
