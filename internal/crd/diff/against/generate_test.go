package against_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// The pools are small, so that schemas, changes and values keep meeting at the edges.

type object = map[string]any

// pools are the parsed constants below.
type pools struct {
	fieldSchemas []any
	keywords     map[string]map[string][]any
	scalars      map[string][]any
}

func newPools(t T) pools {
	return pools{parse[[]any](t, fieldSchemas), parse[map[string]map[string][]any](t, keywords), parse[map[string][]any](t, scalars)}
}

func parse[V any](t T, text string) (value V) {
	t.Helper()
	Check(t, utiljson.Unmarshal([]byte(text), &value))
	return value
}

const fieldSchemas = `[
	{"type": "integer"}, {"type": "number"}, {"type": "string"}, {"type": "integer", "default": 2},
	{"x-kubernetes-int-or-string": true}, {"x-kubernetes-preserve-unknown-fields": true},
	{"type": "array", "maxItems": 3, "items": {"type": "integer"}},
	{"type": "array", "maxItems": 3, "items": {"type": "object", "required": ["a"], "properties": {"a": {"type": "integer"}}}},
	{"type": "object", "additionalProperties": {"type": "integer"}},
	{"type": "object", "properties": {"a": {"type": "integer"}}}]`

var fieldNames = []string{"a", "b", "c"}

const (
	numberKeywords = `"minimum": [0, 1, 1.5, -1.5, 2], "maximum": [1, 1.5, 2, 3, 4e9], "exclusiveMinimum": [true], "exclusiveMaximum": [true],
		"multipleOf": [1, 2, 4, 0.5], "enum": [[1], [1, 2], [0, 1, 2]], "default": [1, 2], "nullable": [true], "type": ["integer", "number"],
		"format": ["int32", "int64", "float", "double"], "anyOf": [[{"minimum": 2}], [{"minimum": 2}, {"maximum": 0}]],
		"x-kubernetes-validations": [[{"rule": "self > 0"}], [{"rule": "(self>0)"}], [{"rule": "self > 1"}], [{"rule": "type(self) == int"}]]`
	junctorBranches = `[[{"required": ["a"]}], [{"required": ["a"]}, {"required": ["b"]}], [{"required": ["a"]}, {"required": ["c"]}], [{"not": {"required": ["c"]}}]]`
)

// keywords are the values that each keyword can take, by type.
const keywords = `{
	"integer": {` + numberKeywords + `}, "number": {` + numberKeywords + `},
	"": {"nullable": [true], "maxLength": [1], "minimum": [1], "pattern": ["^a"]},
	"string": {"minLength": [0, 1, 2], "maxLength": [1, 2, 10], "pattern": ["^a", "^[0-9]+$", "^\\d+$"], "nullable": [true], "default": ["a"],
		"enum": [["a"], ["a", "ab"], ["a", "1"]], "format": ["date", "byte", "password", "colour"],
		"x-kubernetes-validations": [[{"rule": "size(self) < 4"}]]},
	"array": {"minItems": [0, 1], "maxItems": [1, 2, 3], "nullable": [true], "x-kubernetes-list-type": ["atomic", "set"],
		"x-kubernetes-preserve-unknown-fields": [true], "x-kubernetes-validations": [[{"rule": "self.all(x, !has(x.c))"}], [{"rule": "self.all(x, x > 0)"}]]},
	"object": {"minProperties": [0, 1], "maxProperties": [1, 2], "required": [["a"], ["b"], ["c"], ["a", "b"]], "nullable": [true], "default": [{}],
		"x-kubernetes-preserve-unknown-fields": [true], "x-kubernetes-map-type": ["atomic", "granular"], "additionalProperties": [true, {"type": "integer"}],
		"anyOf": ` + junctorBranches + `, "oneOf": ` + junctorBranches + `, "allOf": ` + junctorBranches + `,
		"not": [{"required": ["c"]}, {"required": ["a", "b"]}], "x-kubernetes-validations": ` + objectRules + `}}`

const objectRules = `[[{"rule": "self.a > 0"}], [{"rule": "!has(self.a) || self.a > 0"}], [{"rule": "!has(self.c) || has(self.a)"}],
	[{"rule": "has(self.c) == has(self.b)"}], [{"rule": "has(self.c) ? has(self.a) : true"}], [{"rule": "self.?c.orValue(1) == 1"}],
	[{"rule": "has(self.c) || has(self.a)"}], [{"rule": "!has(self.b.c)"}], [{"rule": "!has(self.b) || !has(self.b.c)"}], [{"rule": "!has(self.c)"}], [{"rule": "has(self.c)"}]]`

func pick[T any](t *rapid.T, from []T) T {
	// Plain draws favour the first few.
	return from[rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "choice"), rapid.Uint64().Draw(t, "stream"))).IntN(len(from))]
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func schemasIn(schema object) []object {
	found := []object{schema}
	properties, _ := schema["properties"].(object)
	children := []any{schema["items"], schema["additionalProperties"]}
	for _, name := range sortedKeys(properties) {
		children = append(children, properties[name])
	}
	for _, child := range children {
		if child, ok := child.(object); ok {
			found = append(found, schemasIn(child)...)
		}
	}
	return found
}

// edited has one or two of a schema's fields or keywords changed.
func (p pools) edited(t *rapid.T, schema object) object {
	schema = runtime.DeepCopyJSON(schema)
	target := pick(t, append(schemasIn(schema), schema))
	typeName, _ := target["type"].(string)
	for range pick(t, []int{1, 1, 2}) {
		if properties, ok := target["properties"].(object); ok && pick(t, []bool{true, false, false}) {
			properties[pick(t, append(fieldNames, "c", "c"))] = runtime.DeepCopyJSONValue(pick(t, p.fieldSchemas))
			if pick(t, []bool{true, false}) {
				target["x-kubernetes-validations"] = runtime.DeepCopyJSONValue(pick(t, parse[[]any](t, objectRules)))
			}
			continue
		}
		keyword := pick(t, sortedKeys(p.keywords[typeName]))
		target[keyword] = runtime.DeepCopyJSONValue(pick(t, p.keywords[typeName][keyword]))
	}
	return schema
}

const scalars = `{
	"integer": [-2, -1, 0, 1, 1, 2, 2, 3, 4, 3000000000], "number": [-1.5, -1, 0, 0.5, 1, 1.25, 1.5, 2, 4, 1e39],
	"string": ["", "a", "ab", "1", "YQ==", "2020-01-02"], "": [0, 1, 2, "a", "bb", 1.5, {"a": "x"}, [1]]}`

// valueFor has the shape that a schema asks for, and leaves its constraints to chance.
func (p pools) valueFor(random *rand.Rand, schema object) any {
	if random.IntN(12) == 0 {
		return nil
	}
	typeName, _ := schema["type"].(string)
	switch typeName {
	case "array":
		list := []any{}
		for range random.IntN(3) {
			list = append(list, p.valueFor(random, schema["items"].(object)))
		}
		return list
	case "object":
		value := object{}
		properties, _ := schema["properties"].(object)
		for _, name := range fieldNames {
			field, declared := properties[name].(object)
			if !declared {
				field, _ = schema["additionalProperties"].(object)
			}
			open := schema["additionalProperties"] != nil || schema["x-kubernetes-preserve-unknown-fields"] != nil
			if (declared || open) && random.IntN(3) > 0 {
				value[name] = p.valueFor(random, field)
			}
		}
		return value
	}
	return p.scalars[typeName][random.IntN(len(p.scalars[typeName]))]
}

func asJSON(t T, value any) string { return string(Must(json.Marshal(value))(t)) }
