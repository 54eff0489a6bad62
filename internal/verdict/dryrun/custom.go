package dryrun

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/conversion"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/admission"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	celcommon "k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/crdkit/crdkit/internal/verdict/fastpath"
)

// newCustomEndpoint does for one version what upstream's CRD handler does for all.
func newCustomEndpoint(crd *apiextensionsv1.CustomResourceDefinition, v apiextensionsv1.CustomResourceDefinitionVersion) (*endpoint, error) {
	var internal apiextensions.CustomResourceDefinitionVersion
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinitionVersion_To_apiextensions_CustomResourceDefinitionVersion(&v, &internal, nil); err != nil {
		return nil, err
	}
	if internal.Schema == nil || internal.Schema.OpenAPIV3Schema == nil {
		return nil, fmt.Errorf("version %s has no schema", v.Name)
	}
	structural, err := newStructural(internal.Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, fmt.Errorf("version %s: %w", v.Name, err)
	}
	upstream, openAPI, err := validation.NewSchemaValidator(internal.Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, fmt.Errorf("version %s: %w", v.Name, err)
	}
	var subresources apiextensions.CustomResourceSubresources
	if internal.Subresources != nil {
		subresources = *internal.Subresources
	}

	names, groupVersion := crd.Spec.Names, schema.GroupVersion{Group: crd.Spec.Group, Version: v.Name}
	kind, resource := groupVersion.WithKind(names.Kind), groupVersion.WithResource(names.Plural)
	typer, creater := crdserverscheme.NewUnstructuredObjectTyper(), unstructuredscheme.NewUnstructuredCreator()
	namespaced, validator := crd.Spec.Scope == apiextensionsv1.NamespaceScoped, fastpath.Validator(upstream, openAPI)
	codec := newCustomCodec(structural)
	withoutRules := customresource.NewStrategy(typer, namespaced, kind, validator, nil, codec.extensions, subresources.Status, subresources.Scale, v.SelectableFields)
	lazyStrategy := func(s structuralschema.Structural) func() strategy {
		return sync.OnceValue(func() strategy {
			return customresource.NewStrategy(typer, namespaced, kind, validator, nil, &s, subresources.Status, subresources.Scale, v.SelectableFields)
		})
	}
	blankRule := *codec.extensions
	blankRule.XValidations = apiextensionsv1.ValidationRules{{}}
	storage, err := customresource.NewStorage(resource.GroupResource(), groupVersion.WithResource(names.Singular).GroupResource(),
		kind, groupVersion.WithKind(names.ListKind), withoutRules, noStorage, nil, rest.NewDefaultTableConvertor(resource.GroupResource()), nil)
	if err != nil {
		return nil, err
	}
	fast := fastStrategy{withoutRules, fastpath.NewRules(structural), lazyStrategy(blankRule), lazyStrategy(*structural)}
	storage.CustomResource.CreateStrategy, storage.CustomResource.UpdateStrategy = fast, fast
	converter, _, err := new(conversion.CRConverterFactory).NewConverter(crd)
	if err != nil {
		return nil, err
	}
	equivalents := runtime.NewEquivalentResourceRegistry()
	for _, other := range crd.Spec.Versions {
		otherVersion := schema.GroupVersion{Group: crd.Spec.Group, Version: other.Name}
		equivalents.RegisterKindFor(otherVersion.WithResource(names.Plural), "", otherVersion.WithKind(names.Kind))
	}

	return &endpoint{
		kind:        kind,
		resource:    resource,
		storage:     storage.CustomResource,
		codec:       codec,
		deprecation: deprecationWarning(crd, v),
		rules:       celRules(structural, fast.rules),
		interfaces: &admission.RuntimeObjectInterfaces{
			ObjectCreater: creater, ObjectTyper: typer, ObjectDefaulter: codec, ObjectConvertor: converter,
			EquivalentResourceMapper: equivalents,
		},
		types: sync.OnceValues(func() (managedfields.TypeConverter, error) { return customTypes(crd, v.Name) }),
		newFieldManager: func(types managedfields.TypeConverter) (*managedfields.FieldManager, error) {
			return managedfields.NewDefaultCRDFieldManager(types, converter, codec, creater, kind, groupVersion, "", resetFields(storage.CustomResource))
		},
	}, nil
}

func newStructural(props *apiextensions.JSONSchemaProps) (*structuralschema.Structural, error) {
	structural, err := structuralschema.NewStructural(props)
	if err != nil {
		return nil, err
	}
	// A trusted CRD was never validated, and the code that follows needs a structural schema.
	if errs := structuralschema.ValidateStructural(field.NewPath("openAPIV3Schema"), structural); len(errs) > 0 {
		return nil, errors.New(errs[0].Error())
	}
	return structural, defaulting.PruneDefaults(structural)
}

// celRules runs a schema's CEL rules alone, as upstream's strategy does once
// the schema is satisfied. old is nil for a create.
func celRules(structural *structuralschema.Structural, fast *fastpath.Rules) func(ctx context.Context, object, old runtime.Object) field.ErrorList {
	compiled := sync.OnceValue(func() *cel.Validator { return cel.NewValidator(structural, true, celconfig.PerCallLimit) })
	return func(ctx context.Context, object, old runtime.Object) field.ErrorList {
		content := object.(*unstructured.Unstructured).Object
		if old == nil && fast.Hold(content) {
			return nil
		}
		var oldContent any
		var options []cel.Option
		if old != nil {
			oldContent = old.(*unstructured.Unstructured).Object
			options = append(options, cel.WithRatcheting(celcommon.NewCorrelatedObject(content, oldContent, &model.Structural{Structural: structural})))
		}
		errs, _ := compiled().Validate(ctx, nil, structural, content, oldContent, celconfig.RuntimeCELCostBudget, options...)
		return errs
	}
}

func deprecationWarning(crd *apiextensionsv1.CustomResourceDefinition, v apiextensionsv1.CustomResourceDefinitionVersion) string {
	if !v.Deprecated {
		return ""
	}
	if v.DeprecationWarning != nil {
		return *v.DeprecationWarning
	}
	newest := v.Name
	for _, other := range crd.Spec.Versions {
		if other.Served && !other.Deprecated && version.CompareKubeAwareVersionStrings(newest, other.Name) < 0 {
			newest = other.Name
		}
	}
	warning := fmt.Sprintf("%s/%s %s is deprecated", crd.Spec.Group, v.Name, crd.Spec.Names.Kind)
	if newest != v.Name {
		warning += fmt.Sprintf("; use %s/%s %s", crd.Spec.Group, newest, crd.Spec.Names.Kind)
	}
	return warning
}
