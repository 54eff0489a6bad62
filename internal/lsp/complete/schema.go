package complete

import (
	"maps"
	"slices"
	"strings"
)

// keywords is one JSON Schema as data. CRDs, built-in models and charts are all read in this form.
type keywords = map[string]any

// schema is all that is known of one value: a JSON Schema with those that it refers to or is
// combined with. Earlier parts outrank later ones. The nil schema knows nothing.
type schema []part

type part struct {
	keywords keywords
	// resolve follows a $ref. It may be nil.
	resolve func(ref string) keywords
	// alternative is set beneath anyOf, oneOf, then and else, whose demands need not hold.
	alternative bool
}

// nested is our own keyword, for a function that returns a whole schema. A subchart is read only if it is reached.
const nested = "x-crdkit-nested"

// maxParts ends references that go in circles or multiply.
const maxParts = 64

func newSchema(k keywords, resolve func(string) keywords) schema {
	return schema(nil).with(part{keywords: k, resolve: resolve})
}

// with adds a part, and those that it leads to.
func (s schema) with(p part) schema {
	if p.keywords == nil || len(s) >= maxParts {
		return s
	}
	s = append(s, p)
	if more, ok := p.keywords[nested].(func() schema); ok {
		s = append(s, more()...)
	}
	if ref := textOf(p.keywords["$ref"]); ref != "" && p.resolve != nil {
		s = s.with(part{p.resolve(ref), p.resolve, p.alternative})
	}
	for _, other := range listOf(p.keywords["allOf"]) {
		s = s.with(part{mapOf(other), p.resolve, p.alternative})
	}
	for _, other := range slices.Concat(listOf(p.keywords["anyOf"]), listOf(p.keywords["oneOf"]), []any{p.keywords["then"], p.keywords["else"]}) {
		s = s.with(part{mapOf(other), p.resolve, true})
	}
	return s
}

func (s schema) below(pick func(keywords) any) (found schema) {
	for _, p := range s {
		found = found.with(part{mapOf(pick(p.keywords)), p.resolve, p.alternative})
	}
	return found
}

func (s schema) field(name string) schema {
	return s.below(func(k keywords) any {
		if field, ok := mapOf(k["properties"])[name]; ok {
			return field
		}
		return k["additionalProperties"]
	})
}

func (s schema) item() schema { return s.below(func(k keywords) any { return k["items"] }) }

func (s schema) fieldNames() []string {
	all := keywords{}
	for _, p := range s {
		maps.Copy(all, mapOf(p.keywords["properties"]))
	}
	return sortedKeys(all)
}

func (s schema) requires(name string) bool {
	return slices.ContainsFunc(s, func(p part) bool {
		return !p.alternative && slices.Contains(listOf(p.keywords["required"]), any(name))
	})
}

// keyword returns the first value of a keyword that always holds.
func (s schema) keyword(name string) (any, bool) {
	for _, p := range s {
		if value := p.keywords[name]; value != nil && !p.alternative {
			return value, true
		}
	}
	return nil, false
}

func (s schema) description() string {
	for _, name := range []string{"description", "title"} {
		for _, p := range s {
			if text := textOf(p.keywords[name]); text != "" {
				return text
			}
		}
	}
	return ""
}

// enum returns the allowed scalars. Those of alternatives count only if no other part lists any.
func (s schema) enum() (values []any) {
	all, certain := s.keyword("enum")
	listed := listOf(all)
	for _, p := range s {
		if !certain {
			listed = slices.Concat(listed, listOf(p.keywords["enum"]), []any{p.keywords["const"]})
		}
	}
	seen := map[any]bool{}
	for _, value := range listed {
		if isScalar(value) && value != "" && !seen[value] {
			values, seen[value] = append(values, value), true
		}
	}
	return values
}

func (s schema) rules() (rules []keywords) {
	for _, p := range s {
		for _, rule := range listOf(p.keywords["x-kubernetes-validations"]) {
			rules = append(rules, mapOf(rule))
		}
	}
	return rules
}

func (s schema) types() (names []string) {
	for _, p := range s {
		declared := slices.Concat(listOf(p.keywords["type"]), []any{p.keywords["type"]})
		if p.keywords["x-kubernetes-int-or-string"] == true {
			declared = []any{"integer", "string"}
		}
		for _, value := range declared {
			if name := textOf(value); name != "" && name != "null" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if len(names) > 0 && !p.alternative {
			break
		}
	}
	return names
}

func (s schema) is(name string) bool { return slices.Contains(s.types(), name) }

func (s schema) typeName() string {
	name := strings.Join(s.types(), " or ")
	if of := s.item().types(); name == "array" && len(of) > 0 {
		return "array of " + strings.Join(of, " or ")
	}
	return name
}

// embeddedResource marks the schema of a whole Kubernetes object, at the top of a document or within one.
const embeddedResource = "x-kubernetes-embedded-resource"

func (s schema) isObject() bool {
	value, _ := s.keyword(embeddedResource)
	return value == true
}

func mapOf(value any) keywords {
	m, _ := value.(keywords)
	return m
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

func textOf(value any) string {
	text, _ := value.(string)
	return text
}

func isScalar(value any) bool {
	switch value.(type) {
	case string, bool, int, int64, float64:
		return true
	}
	return false
}
