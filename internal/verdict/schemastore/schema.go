package schemastore

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Schema is the JSON Schema of one kind. It is safe for concurrent use.
type Schema struct {
	// Location is the path or URL that it came from, without credentials.
	Location string

	root *jsonschema.Schema

	mu sync.Mutex
	// compiler finds the subschema that an error names.
	compiler *jsonschema.Compiler
}

// Validate returns every violation in an object, ordered by field. A field whose
// value is null counts as absent, as on a server. content is left as it is.
func (s *Schema) Validate(content map[string]any) []Violation {
	object := withoutNulls(content)
	err := s.root.Validate(object)
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return []Violation{{Rule: ruleSchema, Message: err.Error()}}
	}
	return ordered(s.violations(object, failure))
}

// knownFields lists the properties of the subschema at a URL.
func (s *Schema) knownFields(subschemaURL string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	subschema, err := s.compiler.Compile(subschemaURL)
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(subschema.Properties))
}

// ordered sorts violations, which the library finds in map order, and drops repeats.
func ordered(violations []Violation) []Violation {
	compare := func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	}
	slices.SortFunc(violations, func(a, b Violation) int {
		return cmp.Or(compare(a, b), slices.Compare(a.Known, b.Known))
	})
	return slices.CompactFunc(violations, func(a, b Violation) bool { return compare(a, b) == 0 })
}

// withoutNulls copies value without its null fields. A null in a list stays.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, field := range value {
			if field != nil {
				fields[name] = withoutNulls(field)
			}
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withoutNulls(item)
		}
		return items
	}
	return value
}
