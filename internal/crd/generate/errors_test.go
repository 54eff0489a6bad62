package generate

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/crdkit/crdkit/internal/crd/generate/testdata/v1"
	"github.com/crdkit/crdkit/internal/crd/generate/testdata/v1alpha1"
)

type (
	tree struct {
		Branches []tree `json:"branches"`
	}
	nest    map[string]nest
	opaque  struct{}
	columns struct {
		Name string `json:"name,omitempty" column:"Name"`
	}
	shadowing struct {
		Town    int `json:"town"`
		v1.Site `json:",inline"`
	}
)

func (*opaque) MarshalJSON() ([]byte, error) { return nil, nil }

// fieldError walks a struct Kiln.Spec whose one field, X, has the value's type.
func fieldError(value any, tag string) error {
	spec := reflect.StructOf([]reflect.StructField{{Name: "X", Type: reflect.TypeOf(value), Tag: reflect.StructTag(tag)}})
	walk := walker{version: &apiextensionsv1.CustomResourceDefinitionVersion{}, open: map[reflect.Type]bool{}}
	_, err := walk.schemaOf(spec, fieldPath{goPath: "Kiln.Spec", jsonPath: ".spec"})
	return err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestFieldErrors(t *testing.T) {
	for _, test := range []struct {
		value     any
		tag, want string
	}{
		{make(chan int), ``, "cannot express chan int"},
		{func() {}, ``, "cannot express func()"},
		{1i, ``, "cannot express complex128"},
		{map[string]any{}, ``, "interface type"},
		{map[int]string{}, ``, "keys must be strings"},
		{tree{}, ``, "X.Branches: generate.tree contains itself"},
		{nest{}, ``, "contains itself"},
		{&opaque{}, ``, "own MarshalJSON"},
		{struct{ Y int }{}, ``, "X.Y: the field has no json tag"},
		{shadowing{}, ``, `X.Site: another field has the JSON name "town"`},
		{[]columns{}, ``, "X.Name: tag column"},
		{map[string]columns{}, ``, "inside a list or map"},
		{"", `minimum:"1"`, "for integer or number, not string"},
		{0, `maxLength:"1"`, "not integer"},
		{0, `minimum:"NaN"`, "not a number"},
		{0, `minimum:"0.5"`, "not a whole number"},
		{0, `minimum:"2" maximum:"1"`, "minimum 2 is above maximum 1"},
		{0, `exclusiveMinimum:"true"`, "needs a minimum"},
		{0, `multipleOf:"0"`, "above 0"},
		{"", `minLength:"-1"`, "0 or more"},
		{"", `pattern:"("`, "missing closing )"},
		{"", `pattern:"\d"`, "backslash twice"},
		{"", `pattern: "a"`, `not key:"value"`},
		{"", `rule:"a" rule:"b"`, "given twice"},
		{"", `rule2Message:"a"`, "no tag rule2"},
		{"", `rule1:"a"`, "did you mean rule"},
		{"", `maxlength:"1"`, "did you mean maxLength?"},
		{"", `defualt:"a"`, "did you mean default?"},
		{"", `required:"yes"`, "not one of true, false"},
		{"", `scope:"Cluster"`, "belongs on the embedded"},
		{"", `items.enum:"a"`, "for a list or map"},
		{[]string{}, `item.enum:"a"`, "did you mean items.enum?"},
		{[]string{}, `items.column:"A"`, "unknown tag"},
		{[]string{}, `enum:"a"`, "use items.enum"},
		{0, `enum:"1,two"`, "not JSON"},
		{false, `default:"1"`, "cannot unmarshal number"},
		{int8(0), `default:"300"`, "cannot unmarshal number"},
		{0, `default:"5" maximum:"4"`, "less than or equal to 4"},
		{"", `default:"c" enum:"a,b"`, "should be one of"},
		{resource.Quantity{}, `default:"lots"`, "quantities must match"},
		{v1.Shelf{}, `default:"{}"`, "name is required"},
		{v1.Shelf{}, `default:"{\"nam\":\"a\"}"`, "unknown field"},
		{[]v1.Shelf{}, `listType:"map"`, "go together"},
		{[]v1.Shelf{}, `listType:"map" listMapKeys:"id"`, `no field "id"`},
		{[]v1.Shelf{}, `listType:"set"`, "scalars or atomic"},
		{[]string{}, `selectable:"true"`, "not array"},
		{0, `scale:"statusReplicas"`, "under status"},
		{"", `scale:"specReplicas"`, "for integer"},
	} {
		t.Run(fmt.Sprintf("%T %s", test.value, test.tag), func(t *testing.T) {
			wantError(t, fieldError(test.value, `json:"x" `+test.tag), "Kiln.Spec.X", test.want)
		})
	}
	wantError(t, fieldError(0, `json:"x,string"`), `option "string"`)
	wantError(t, fieldError(v1.Site{}, `json:",inline"`), "only an embedded struct")
}

func TestOtherLibrariesTagsAreLeftAlone(t *testing.T) {
	if err := fieldError("", `json:"x" yaml:"x" form:"x" validate:"x" protobuf:"x" patchStrategy:"x" db:"x" env:"x"`); err != nil {
		t.Error(err)
	}
}

type (
	copier    struct{}
	clustered struct {
		metav1.TypeMeta   `json:",inline" scope:"Cluster" shortNames:"other"`
		metav1.ObjectMeta `json:"metadata"`
		copier            `json:"-"`
	}
	badColumn struct {
		metav1.TypeMeta   `json:",inline" columns:"Ready=string=.status[?("`
		metav1.ObjectMeta `json:"metadata"`
		copier            `json:"-"`
	}
	halfScale struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`
		copier            `json:"-"`
		Spec              struct {
			Replicas int32 `json:"replicas" scale:"specReplicas"`
		} `json:"spec"`
	}
	noMetadata struct {
		metav1.TypeMeta `json:",inline"`
		copier          `json:"-"`
	}
)

func (copier) DeepCopyObject() runtime.Object { return nil }

func TestKindErrors(t *testing.T) {
	for want, versions := range map[string][]runtime.Object{
		"but none have it":                         {&v1alpha1.Kiln{}, &v1.Pottery{}},
		"but v1 and v2 have it":                    {&v1.Kiln{}, &v1.Kiln{}},
		`another version says "kl,kn"`:             {&v1.Kiln{}, &clustered{}},
		"badColumn.TypeMeta: tag columns":          {&badColumn{}},
		"halfScale: the scale subresource needs":   {&halfScale{}},
		"noMetadata: a custom resource must embed": {&noMetadata{}},
	} {
		scheme := runtime.NewScheme()
		for i, object := range versions {
			scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: group, Version: fmt.Sprint("v", i+1), Kind: "Kiln"}, object)
		}
		_, err := Generate(scheme, versions...)
		wantError(t, err, want)
	}
}

func TestBadArguments(t *testing.T) {
	for want, object := range map[string]runtime.Object{
		"<nil> is not a pointer":        nil,
		"Unstructured is not a pointer": &unstructured.Unstructured{},
		"add *v1.Kiln to the scheme":    &v1.Kiln{},
	} {
		_, err := Generate(runtime.NewScheme(), object)
		wantError(t, err, want)
	}
	_, err := Generate(nil, &v1.Kiln{})
	wantError(t, err, "no scheme")
}
