package lint

import "strings"

// candidateValues are values for the differing field that the served version may take and the
// storage version may not. They are guesses: the server decides.
func (d difference) candidateValues() (values []any) {
	switch d.kind {
	case pruned:
		return append([]any{sample(d.served)}, enumOf(d.served)...)
	case open:
		for _, field := range undeclared(d.stored, d.served) {
			values = append(values, sampleWithField(d.served, field.name, wrongType(field)))
		}
		return append(values, sampleWithField(d.served, anyKey, true), sampleWithField(d.served, anyKey, anyKey))
	}
	values = append([]any{sample(d.served)}, enumOf(d.served)...)
	if d.served.Nullable {
		values = append(values, nil)
	}
	for _, jsonType := range jsonTypes {
		if d.served.allows(jsonType) {
			values = append(values, valuesOutsideLimits(jsonType, d.served, d.stored)...)
		}
	}
	return values
}

func wrongType(n *node) any {
	if n.allows("string") {
		return true
	}
	return anyKey
}

// valuesOutsideLimits gives values of a type that lie just outside what stored allows.
func valuesOutsideLimits(jsonType string, served, stored *node) (values []any) {
	switch jsonType {
	case "string":
		values = []any{"", "a", "Not so!"}
		if limit := stored.MaxLength; limit != nil && *limit >= 0 && *limit < maxProofBytes {
			values = append(values, strings.Repeat("a", int(*limit)+1))
		}
	case "integer":
		values = []any{1}
		for _, limit := range []*float64{stored.Minimum, stored.Maximum} {
			if limit != nil {
				values = append(values, *limit-1, *limit, *limit+1)
			}
		}
	case "number":
		values = []any{0.5}
	case "boolean":
		values = []any{true, false}
	case "array":
		values = []any{[]any{}}
		if served.items != nil {
			values = append(values, sampleList(served.items, 2))
			if stored.MaxItems != nil {
				values = append(values, sampleList(served.items, *stored.MaxItems+1))
			}
		}
	}
	return values
}
