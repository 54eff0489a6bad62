package generate

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"

	v1 "github.com/crdkit/crdkit/internal/crd/generate/testdata/v1"
	"github.com/crdkit/crdkit/internal/crd/generate/testdata/v1alpha1"
)

const group = "pottery.example.com"

func fixtures() []runtime.Object {
	return []runtime.Object{&v1alpha1.Kiln{}, &v1.Studio{}, &v1.Kiln{}, &v1.Pottery{}, &v1.Fire{}}
}

func generated(t *testing.T, objects ...runtime.Object) []*apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(schema.GroupVersion{Group: group, Version: "v1alpha1"}, fixtures()[0])
	scheme.AddKnownTypes(schema.GroupVersion{Group: group, Version: "v1"}, fixtures()[1:]...)
	crds, err := Generate(scheme, objects...)
	if err != nil {
		t.Fatal(err)
	}
	if len(crds) != 4 {
		t.Fatalf("got %d CRDs, want 4", len(crds))
	}
	return crds
}

func TestEqualsControllerGen(t *testing.T) {
	roots, err := loader.LoadRoots("./testdata/v1", "./testdata/v1alpha1")
	if err != nil {
		t.Fatal(err)
	}
	registry := &markers.Registry{}
	if err := (crd.Generator{}).RegisterMarkers(registry); err != nil {
		t.Fatal(err)
	}
	parser := &crd.Parser{
		Collector:                  &markers.Collector{Registry: registry},
		Checker:                    &loader.TypeChecker{NodeFilters: []loader.NodeFilter{crd.Generator{}.CheckFilter()}},
		AllowDangerousTypes:        true,
		GenerateEmbeddedObjectMeta: true,
	}
	crd.AddKnownTypes(parser)
	for _, root := range roots {
		parser.NeedPackage(root)
	}
	// SwaggerDoc has the comments' words, with other line breaks.
	sameWords := cmp.FilterPath(func(path cmp.Path) bool { return path.Last().String() == ".Description" },
		cmp.Comparer(func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }))

	for _, got := range generated(t, fixtures()...) {
		t.Run(got.Name, func(t *testing.T) {
			kind := schema.GroupKind{Group: group, Kind: got.Spec.Names.Kind}
			parser.NeedCRDFor(kind, nil)
			want := parser.CustomResourceDefinitions[kind]
			crd.FixTopLevelMetadata(want)
			options := cmp.Options{cmpopts.EquateEmpty(), sameWords}
			if kind.Kind == "Studio" {
				options = cmp.Options{cmpopts.EquateEmpty(), cmpopts.IgnoreFields(props{}, "Description", "Default", "XListType", "XListMapKeys", "XMapType")}
			}
			// Beside a schema, Allows is not serialized.
			if diff := cmp.Diff(&want, got, options, cmpopts.IgnoreFields(apiextensionsv1.JSONSchemaPropsOrBool{}, "Allows")); diff != "" {
				t.Errorf("-controller-gen +ours:\n%s", diff)
			}
		})
	}
}

func TestPassesUpstreamValidation(t *testing.T) {
	for _, crd := range generated(t, fixtures()...) {
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
		var internal apiextensions.CustomResourceDefinition
		if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, &internal, nil); err != nil {
			t.Fatal(err)
		}
		for _, err := range validation.ValidateCustomResourceDefinition(t.Context(), &internal) {
			t.Errorf("%s: %v", crd.Name, err)
		}
	}
}

func TestOrderAndRepeatsDoNotMatter(t *testing.T) {
	others := append(fixtures(), (*v1.Kiln)(nil))
	slices.Reverse(others)
	if diff := cmp.Diff(generated(t, fixtures()...), generated(t, others...)); diff != "" {
		t.Error(diff)
	}
}

func TestUpstreamTagsParse(t *testing.T) {
	for _, field := range slices.Sorted(maps.Keys(upstreamTags)) {
		if parsed, err := parseTags(upstreamTags[field]); err != nil || len(parsed) == 0 {
			t.Errorf("%s: %v, %v", field, parsed, err)
		}
	}
}
