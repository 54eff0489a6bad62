package dryrun

import (
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericserver "k8s.io/apiserver/pkg/server"
	openapiutil "k8s.io/apiserver/pkg/util/openapi"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Server-side apply merges by OpenAPI models. They are slow to build, so each
// is built when an apply first needs it.

var openAPIConfig = sync.OnceValue(func() *common.OpenAPIV3Config {
	return genericserver.DefaultOpenAPIV3Config(
		openapiutil.GetOpenAPIDefinitionsWithoutDisabledFeatures(generatedopenapi.GetOpenAPIDefinitions),
		openapinamer.NewDefinitionNamer(legacyscheme.Scheme, extensionsserver.Scheme, aggregatorscheme.Scheme))
})

// modelsMutex is held until models are converted: upstream's builder writes to maps of
// the shared definitions, and the models that it returns hold those same maps.
var modelsMutex sync.Mutex

// fieldManager knows the version of the request, and that of the previous manifest.
// To remove the fields that only the previous one set, it converts the object to that version.
func (w *write) fieldManager() (*managedfields.FieldManager, error) {
	types, err := w.types()
	if err != nil {
		return nil, err
	}
	if previous := w.previousEndpoint; previous != nil && previous != w.endpoint {
		previousTypes, err := previous.types()
		if err != nil {
			return nil, err
		}
		types = twoVersions{types, previous.kind, previousTypes}
	}
	return w.newFieldManager(types)
}

type twoVersions struct {
	managedfields.TypeConverter
	otherKind schema.GroupVersionKind
	other     managedfields.TypeConverter
}

func (t twoVersions) ObjectToTyped(object runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	if object.GetObjectKind().GroupVersionKind() == t.otherKind {
		return t.other.ObjectToTyped(object, options...)
	}
	return t.TypeConverter.ObjectToTyped(object, options...)
}

func builtInModels(sample runtime.Object) (map[string]*spec.Schema, error) {
	return builder3.BuildOpenAPIDefinitionsForResources(openAPIConfig(), util.GetCanonicalTypeName(sample))
}

func builtInTypes(sample runtime.Object) (managedfields.TypeConverter, error) {
	modelsMutex.Lock()
	defer modelsMutex.Unlock()
	models, err := builtInModels(sample)
	if err != nil {
		return nil, err
	}
	return managedfields.NewTypeConverter(models, false)
}

func customTypes(crd *apiextensionsv1.CustomResourceDefinition, version string) (managedfields.TypeConverter, error) {
	modelsMutex.Lock()
	defer modelsMutex.Unlock()
	static, err := builtInModels(crd)
	if err != nil {
		return nil, err
	}
	own, err := builder.BuildOpenAPIV3(crd, version, builder.Options{})
	if err != nil {
		return nil, err
	}
	merged, err := builder.MergeSpecsV3(&spec3.OpenAPI{Components: &spec3.Components{Schemas: static}}, own)
	if err != nil {
		return nil, err
	}
	return managedfields.NewTypeConverter(merged.Components.Schemas, crd.Spec.PreserveUnknownFields)
}
