// Package generate builds CRDs from Go types and the struct tags that
// docs/operator-types.md lists.
package generate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Generate returns one CRD for each kind among the objects, sorted by name. Only
// their types matter. A type that the scheme has in several versions gives them all.
func Generate(scheme *runtime.Scheme, objects ...runtime.Object) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	kinds, err := typesByKind(scheme, objects)
	if err != nil {
		return nil, err
	}
	crds := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, kind := range slices.SortedFunc(maps.Keys(kinds), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }) {
		crd, err := mergeVersions(kind, kinds[kind])
		if err != nil {
			return nil, fmt.Errorf("CRD of %s: %w", kind, err)
		}
		if other := crds[crd.Name]; other != nil {
			return nil, fmt.Errorf("%s and %s are both named %s; give one a plural tag", other.Spec.Names.Kind, kind.Kind, crd.Name)
		}
		crds[crd.Name] = crd
	}
	return slices.SortedFunc(maps.Values(crds), func(a, b *apiextensionsv1.CustomResourceDefinition) int { return cmp.Compare(a.Name, b.Name) }), nil
}

// typesByKind gives the struct type of each version of each kind.
func typesByKind(scheme *runtime.Scheme, objects []runtime.Object) (map[schema.GroupKind]map[string]reflect.Type, error) {
	if scheme == nil {
		return nil, errors.New("there is no scheme to look the types up in")
	}
	kinds := map[schema.GroupKind]map[string]reflect.Type{}
	for _, object := range objects {
		pointer := reflect.TypeOf(object)
		if _, untyped := object.(runtime.Unstructured); untyped || pointer == nil || pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct {
			return nil, fmt.Errorf("%T is not a pointer to a custom resource's struct", object)
		}
		if reflect.ValueOf(object).IsNil() {
			object = reflect.New(pointer.Elem()).Interface().(runtime.Object)
		}
		registered, _, err := scheme.ObjectKinds(object)
		if err != nil {
			return nil, fmt.Errorf("add %T to the scheme: %w", object, err)
		}
		for _, gvk := range registered {
			if gvk.Version == runtime.APIVersionInternal {
				continue
			}
			if kinds[gvk.GroupKind()] == nil {
				kinds[gvk.GroupKind()] = map[string]reflect.Type{}
			}
			kinds[gvk.GroupKind()][gvk.Version] = pointer.Elem()
		}
	}
	return kinds, nil
}

func mergeVersions(kind schema.GroupKind, types map[string]reflect.Type) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
	}
	names := kindNames{}
	var stored []string
	for _, name := range slices.Sorted(maps.Keys(types)) {
		version, kindTags, err := buildVersion(name, types[name])
		if err == nil {
			err = names.add(types[name].Name()+".TypeMeta", kindTags)
		}
		if err != nil {
			return nil, fmt.Errorf("version %s: %w", name, err)
		}
		if version.Storage = version.Storage || len(types) == 1; version.Storage {
			stored = append(stored, name)
		}
		crd.Spec.Versions = append(crd.Spec.Versions, version)
	}
	if len(stored) != 1 {
		return nil, fmt.Errorf(`exactly one version needs storage:"true" on its TypeMeta, but %s have it`, cmp.Or(strings.Join(stored, " and "), "none"))
	}
	return crd, names.apply(kind, crd)
}
