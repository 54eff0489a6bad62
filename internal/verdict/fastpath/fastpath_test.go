package fastpath

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"pgregory.net/rapid"

	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

// forObjects tries a property on many objects of many schemas. It wants both
// answers often, since a property that meets only one of them shows little.
func forObjects(t *testing.T, prepare func(t *rapid.T, s *props) func(object map[string]any) bool) {
	answers := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		for range 4 {
			s := drawSchema(t, "object", 3)
			try := prepare(t, &s)
			for range 20 {
				answers[try(drawObject(t, s))]++
			}
		}
	})
	if answers[true] < 200 || answers[false] < 200 {
		t.Errorf("the answers are lopsided: %v", answers)
	}
}

func TestSchemaAgreesWithUpstream(t *testing.T) {
	forObjects(t, func(t *rapid.T, s *props) func(map[string]any) bool {
		upstream, openAPI, err := validation.NewSchemaValidator(s)
		Check(t, err)
		root := newSchemaNode(openAPI)()
		return func(object map[string]any) bool {
			want := upstream.Validate(object)
			if root.accepts(object) != want.IsValid() {
				t.Fatalf("on %v, upstream says %v", object, want.Errors)
			}
			return want.IsValid()
		}
	})
}

func TestRulesAgreeWithUpstream(t *testing.T) {
	for _, setting := range []string{"on", "off"} {
		t.Setenv("CRDKIT_MEMO", setting)
		forObjects(t, func(t *rapid.T, s *props) func(map[string]any) bool {
			structural := Must(schema.NewStructural(s))(t)
			upstream, rules := cel.NewValidator(structural, true, celconfig.PerCallLimit), NewRules(structural)
			return func(object map[string]any) bool {
				errs, _ := upstream.Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
				hold := rules.Hold(object)
				if hold && len(errs) > 0 {
					t.Fatalf("with the memo %s, the rules hold on %v, but upstream says %v", setting, object, errs)
				}
				return hold && upstream != nil
			}
		})
	}
}

// Each item is cheap, and all but the first are remembered. Their sum must still count.
func TestRulesKeepToTheBudget(t *testing.T) {
	costly := props{Type: "string", XValidations: apiextensions.ValidationRules{{Rule: "self.matches('^a*" + strings.Repeat("b?", 1000) + "$')"}}}
	structural := Must(schema.NewStructural(&props{Type: "object", Properties: map[string]props{
		"a": {Type: "array", Items: &apiextensions.JSONSchemaPropsOrArray{Schema: &costly}},
	}}))(t)
	upstream, rules := cel.NewValidator(structural, true, celconfig.PerCallLimit), NewRules(structural)
	for items, want := range map[int]bool{400: true, 600: false} {
		object := map[string]any{"a": slices.Repeat([]any{strings.Repeat("a", 400)}, items)}
		errs, _ := upstream.Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
		if got := rules.Hold(object); got != want || (len(errs) == 0) != want {
			t.Errorf("%d items: the rules hold: %t, and upstream says %v", items, got, errs)
		}
	}
}

func TestNarrowedSchemasActAsWholeOnes(t *testing.T) {
	type outcome struct {
		object        map[string]any
		unknown, errs []string
		malformed     bool
	}
	forObjects(t, func(t *rapid.T, s *props) func(map[string]any) bool {
		whole := Must(schema.NewStructural(s))(t)
		run := func(object map[string]any, defaults, extensions *schema.Structural) outcome {
			o := outcome{object: runtime.DeepCopyJSON(object)}
			err, unknown := objectmeta.CoerceWithOptions(nil, o.object, extensions, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
			if err != nil { // it stops at the first, in the order of a map
				return outcome{malformed: true}
			}
			defaulting.Default(o.object, defaults)
			for _, err := range append(objectmeta.Validate(t.Context(), nil, o.object, extensions, false), listtype.ValidateListSetsAndMaps(nil, extensions, o.object)...) {
				o.errs = append(o.errs, err.Error())
			}
			slices.Sort(o.errs)
			o.unknown = unknown
			return o
		}
		return func(object map[string]any) bool {
			got, want := run(object, OnlyDefaults(whole), OnlyExtensions(whole)), run(object, whole, whole)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("on %v, got %+v, want %+v", object, got, want)
			}
			return reflect.DeepEqual(want, outcome{object: object})
		}
	})
}

func TestNothingToPruneAgreesWithUpstream(t *testing.T) {
	forObjects(t, func(t *rapid.T, s *props) func(map[string]any) bool {
		structural := Must(schema.NewStructural(s))(t)
		if sometimes(t, 3) {
			for name, property := range structural.Properties {
				property.XPreserveUnknownFields = true
				structural.Properties[name] = property
			}
		}
		return func(object map[string]any) bool {
			if sometimes(t, 3) {
				object[pick(t, fieldNames...)] = pick[any](t, map[string]any{"stray": "x"}, []any{map[string]any{"stray": "x"}})
			}
			pruned := runtime.DeepCopyJSON(object)
			pruning.Prune(pruned, structural, true)
			want := reflect.DeepEqual(object, pruned)
			if NothingToPrune(object, structural) != want {
				t.Fatalf("upstream prunes %v to %v", object, pruned)
			}
			return want
		}
	})
}

func TestMemoTellsValuesApart(t *testing.T) {
	forObjects(t, func(t *rapid.T, _ *props) func(map[string]any) bool {
		var earlier []any
		return func(object map[string]any) (repeated bool) {
			key, _ := appendValue(nil, object)
			for _, other := range earlier {
				otherKey, small := appendValue(nil, other)
				equal := reflect.DeepEqual(object, other)
				if small && slices.Equal(key, otherKey) != equal {
					t.Fatalf("%#v has the key %s, and %#v has %s", object, key, other, otherKey)
				}
				repeated = repeated || equal
			}
			earlier = append(earlier, object)
			return repeated
		}
	})
}
