package fastpath

import (
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
)

type props = apiextensions.JSONSchemaProps

var (
	fieldNames = []string{"a", "b", "kind", "metadata", "x-y"}
	oddValues  = []any{nil, true, int64(1), 1.0, 2.5, int64(1) << 40, "", "a", "10.0.0.1", []any{}, []any{nil}, map[string]any{}, map[string]any{"stray": "x"}}
	rulesFor   = map[string][]string{
		"string":  {"self != 'b'", "self.size() < 2", "self == oldSelf", "self.nonsense", " "},
		"integer": {"self < 3", "6 / self > 0"},
		"number":  {"self < 2.0", "type(self) == double"},
		"boolean": {"self"},
		"array":   {"self.size() != 2", "self.all(x, self.exists_one(y, x == y))"},
		"object":  {"has(self.a)", "!has(self.b) || self.b == self.b", "self.size() < 2", "self.kind != 'b'", "self.metadata.name != 'b'", "self == oldSelf"},
	}
)

func sometimes(t *rapid.T, oneIn int) bool {
	return rapid.IntRange(1, oneIn).Draw(t, "chance") == oneIn
}

func pick[T any](t *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(t, "option") }

func drawSchema(t *rapid.T, kind string, depth int) props {
	s := props{Type: kind, Nullable: sometimes(t, 6)}
	child := func() *props {
		kinds := []string{"object", "array", "string", "integer", "number", "boolean"}
		if depth == 0 {
			kinds = kinds[2:]
		}
		return new(drawSchema(t, pick(t, kinds...), depth-1))
	}
	switch kind {
	case "object":
		if s.XEmbeddedResource = sometimes(t, 10); sometimes(t, 4) {
			s.AdditionalProperties = pick(t, &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: child()}, &apiextensions.JSONSchemaPropsOrBool{})
		}
		if s.AdditionalProperties == nil || sometimes(t, 4) {
			s.Properties = map[string]props{}
			for range 2 {
				s.Properties[pick(t, fieldNames...)] = *child()
			}
		}
	case "array":
		s.Items, s.XListType = &apiextensions.JSONSchemaPropsOrArray{Schema: child()}, pick(t, nil, new("set"), new("atomic"))
	}
	if sometimes(t, 3) {
		pick(t,
			func() { s.Required = []string{"a"} },
			func() {
				s.MaxProperties, s.MaxItems, s.MaxLength, s.Maximum = new(int64(1)), new(int64(1)), new(int64(1)), new(1.0)
			},
			func() {
				s.MinProperties, s.MinItems, s.MinLength, s.Minimum = new(int64(1)), new(int64(1)), new(int64(2)), new(pick(t, 1, 0.5, -1e10))
			},
			func() { s.Pattern = "^a" },
			func() { s.Format = pick(t, "ipv4", "int32") },
			func() { s.Enum = []apiextensions.JSON{"a", int64(1), true} },
			func() { s.OneOf = []props{{Required: []string{"a"}}, {Required: []string{"b"}}} },
			func() {
				s.AllOf = []props{{XValidations: apiextensions.ValidationRules{{Rule: pick(t, rulesFor[kind]...)}}}}
			},
			func() { s.Default = new(apiextensions.JSON(drawValue(t, s))) },
		)()
	}
	if sometimes(t, 3) {
		s.XValidations = apiextensions.ValidationRules{pick(t,
			apiextensions.ValidationRule{Rule: pick(t, rulesFor[kind]...)},
			apiextensions.ValidationRule{Rule: pick(t, rulesFor[kind]...)},
			apiextensions.ValidationRule{Rule: pick(t, "oldSelf.hasValue()", "!oldSelf.hasValue()"), OptionalOldSelf: new(true)})}
	}
	return s
}

// drawValue mostly fits the schema.
func drawValue(t *rapid.T, s props) any {
	if sometimes(t, 15) {
		return runtime.DeepCopyJSONValue(pick(t, oddValues...))
	}
	switch s.Type {
	case "object":
		return drawObject(t, s)
	case "array":
		items := []any{}
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			items = append(items, drawValue(t, *s.Items.Schema))
		}
		return items
	case "string":
		return pick(t, "a", "b", "ab")
	case "boolean":
		return pick(t, true, false)
	case "number":
		return pick[any](t, 1.0, int64(1), 2.5)
	}
	return int64(rapid.IntRange(0, 3).Draw(t, "integer"))
}

func drawObject(t *rapid.T, s props) map[string]any {
	object := map[string]any{}
	if s.XEmbeddedResource && !sometimes(t, 3) {
		object = map[string]any{"apiVersion": "v1", "kind": "K", "metadata": map[string]any{pick(t, "name", "stray"): pick(t, "a", "b", "/")}}
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		object[pick(t, fieldNames...)] = drawValue(t, *s.AdditionalProperties.Schema)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if !sometimes(t, 4) {
			object[name] = drawValue(t, s.Properties[name])
		}
	}
	return object
}
