package lint

import "strings"

// suspects are values for a gap's field that the served version may take and the
// storage version may not. They are guesses: the server decides.
func (g gap) suspects() (values []any) {
	switch g.sort {
	case pruned:
		return append([]any{sample(g.served)}, enumOf(g.served)...)
	case open:
		for _, field := range undeclared(g.stored, g.served) {
			values = append(values, with(g.served, field.name, wrongType(field)))
		}
		return append(values, with(g.served, anyKey, true), with(g.served, anyKey, anyKey))
	}
	values = append([]any{sample(g.served)}, enumOf(g.served)...)
	if g.served.Nullable {
		values = append(values, nil)
	}
	for _, jsonType := range jsonTypes {
		if g.served.allows(jsonType) {
			values = append(values, pastLimits(jsonType, g.served, g.stored)...)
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

// pastLimits gives values of a type that lie just outside what stored allows.
func pastLimits(jsonType string, served, stored *node) (values []any) {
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
			values = append(values, repeated(served.items, 2))
			if stored.MaxItems != nil {
				values = append(values, repeated(served.items, *stored.MaxItems+1))
			}
		}
	}
	return values
}
