package fastpath

import (
	"fmt"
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
	"k8s.io/apiserver/pkg/cel/common"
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
	forObjects(t, func(t *rapid.T, s *props) func(map[string]any) bool {
		structural := Must(schema.NewStructural(s))(t)
		upstream, rules := cel.NewValidator(structural, true, celconfig.PerCallLimit), NewRules(structural)
		return func(object map[string]any) bool {
			errs, _ := upstream.Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
			hold := rules.Hold(object)
			if hold && len(errs) > 0 {
				t.Fatalf("the rules hold on %v, but upstream says %v", object, errs)
			}
			rules.root.all(object, func(level *ruleNode, _ any) bool { return level.own().runs.Add(trackedRuns) > 0 })
			if rules.Hold(object) != hold {
				t.Fatalf("on %v, the rules hold: %t when tracked, and %t when not", object, hold, !hold)
			}
			return hold && upstream != nil
		}
	})
}

// The largest of small objects must cost no more than was estimated, and a rule that may cost too much must stay tracked.
func TestEstimatesBoundTheCost(t *testing.T) {
	text := props{Type: "string"}
	level := props{Type: "object", Properties: map[string]props{
		"list": {Type: "array", Items: &apiextensions.JSONSchemaPropsOrArray{Schema: &text}},
		"map":  {Type: "object", AdditionalProperties: &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: &text}},
		"text": text,
	}}
	long, entries := strings.Repeat("a", smallString), map[string]any{}
	for i := range smallMap {
		entries[fmt.Sprintf("%s%03d", long[3:], i)] = long
	}
	object := map[string]any{"list": slices.Repeat([]any{long}, smallList), "map": entries, "text": long}
	if !isSmall(object) || isSmall([]any{long + "a"}) || isSmall(map[string]any{long + "a": nil}) || isSmall(make([]any, smallList+1)) {
		t.Error("the limits of a small object are not where the estimates assume them")
	}
	for rule, wantUntracked := range map[string]bool{
		"self.list.all(a, self.list.exists(b, a == b))":                            true,
		"self.map.all(key, key.matches('^a+[0-9]*$') && self.map[key] != 'b')":     true,
		"self.text in self.list && self.text.lowerAscii().startsWith('a')":         true,
		"self.text.find('a+').size() > 0 && !isURL(self.text) && !isIP(self.text)": true,
		"self.list.map(a, a + a).all(b, b.contains('a'))":                          true,
		"self.map.all(a, self.map.all(b, self.map.all(c, a != '' || b != c)))":     false,
		"self.text.split('').all(a, self.text.split('').all(b, size(a + b) > 0))":  false,
	} {
		level.XValidations = apiextensions.ValidationRules{{Rule: rule}}
		compiled := compile(Must(schema.NewStructural(&level))(t), false)
		untracked := compiled.all[0].untracked()
		if (untracked != nil) != wantUntracked {
			t.Errorf("%s runs untracked: %t", rule, untracked != nil)
		} else if untracked != nil {
			variables := &createVariables{common.UnstructuredToVal(object, compiled.schema)}
			if cost, hold := compiled.run(object, celconfig.RuntimeCELCostBudget, nil); !hold || !untracked.holds(variables) || cost > untracked.maxCost {
				t.Errorf("%s holds: %t, at a cost of %d, with an estimate of %d", rule, hold, cost, untracked.maxCost)
			}
		}
	}
}

// Upstream's estimates of these rules are far below what they cost on nested values.
func TestUnderestimatedRulesKeepToTheLimit(t *testing.T) {
	listOf := func(item props) props {
		return props{Type: "array", Items: &apiextensions.JSONSchemaPropsOrArray{Schema: &item}}
	}
	mapOf := func(value props) props {
		return props{Type: "object", AdditionalProperties: &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: &value}}
	}
	number := props{Type: "integer"}
	level := props{Type: "object", Properties: map[string]props{
		"texts": listOf(listOf(listOf(props{Type: "string"}))), "lists": listOf(listOf(listOf(number))), "maps": mapOf(mapOf(number)),
	}}
	cube := func(value any) any {
		for range 3 {
			value = slices.Repeat([]any{value}, smallList)
		}
		return value
	}
	maps := map[string]any{}
	for i := range smallMap {
		inner := map[string]any{}
		for j := range smallMap {
			inner[fmt.Sprint(i, "-", j)] = int64(1)
		}
		maps[fmt.Sprint(i)] = inner
	}
	object := map[string]any{"texts": cube(strings.Repeat("a", smallString)), "lists": cube(int64(1)), "maps": maps}
	if !isSmall(object) {
		t.Fatal("the object is not small")
	}
	for _, rule := range []string{
		"self.texts.all(a, self.texts.indexOf(a) >= 0)",
		"self.lists.flatten(2).all(a, self.lists.all(b, b.all(c, true)))",
		"self.maps.transformMapEntry(k, v, v).all(a, self.lists.all(b, b.all(c, true)))",
	} {
		level.XValidations = apiextensions.ValidationRules{{Rule: rule}}
		structural := Must(schema.NewStructural(&level))(t)
		errs, _ := cel.NewValidator(structural, true, celconfig.PerCallLimit).Validate(t.Context(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
		if len(errs) != 1 || !strings.Contains(errs[0].Detail, "cost") {
			t.Errorf("%s: upstream says %v", rule, errs)
		}
		rules := NewRules(structural)
		if rules.root.own().runs.Add(trackedRuns); rules.Hold(object) {
			t.Errorf("%s holds, although it costs too much", rule)
		}
	}
}

// Each item is cheap. Their sum must still count. A pattern costs by its length, however quickly it matches.
func TestRulesKeepToTheBudget(t *testing.T) {
	costly := props{Type: "string", XValidations: apiextensions.ValidationRules{{Rule: "self.matches('^[" + strings.Repeat("a", 2000) + "]*$')"}}}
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

func TestPlainMetadataIsKeptByUpstream(t *testing.T) {
	values := slices.Concat(oddValues, []any{"\xff", map[string]any{"a": ""}, map[string]any{"a": nil}, map[string]any{"\xff": "a"}, map[string]any{"a": true}})
	answers := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			metadata := map[string]any{"name": "a"}
			metadata[pick(t, "name", "namespace", "labels", "annotations", "finalizers", "stray")] = pick(t, values...)
			plain := HasPlainMetadata(map[string]any{"metadata": metadata})
			if answers[plain]++; !plain {
				continue
			}
			coerced := map[string]any{"metadata": metadata}
			meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(coerced, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
			if err != nil || len(unknown) > 0 || objectmeta.SetObjectMeta(coerced, meta) != nil || !reflect.DeepEqual(coerced["metadata"], metadata) {
				t.Fatalf("upstream turns %#v into %#v, with %v and %v", metadata, coerced["metadata"], unknown, err)
			}
		}
	})
	if answers[true] < 50 || answers[false] < 50 {
		t.Errorf("the answers are lopsided: %v", answers)
	}
}
