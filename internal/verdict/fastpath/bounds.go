package fastpath

import (
	"math"
	"reflect"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"k8s.io/utils/ptr"
)

// bounds is a level of a schema that has one type, and only the most common keywords.
// A value that is well within them needs none of the results that upstream's validator allocates.
type bounds struct {
	*spec.SchemaProps
	valueType string
}

// boundsOf returns the zero bounds, which accept no value, for a level with other keywords.
func boundsOf(level *spec.SchemaProps) bounds {
	if len(level.Type) != 1 {
		return bounds{}
	}
	known := spec.SchemaProps{Type: level.Type, Description: level.Description, Default: level.Default, Nullable: level.Nullable}
	switch level.Type[0] {
	case "string":
		known.MinLength, known.MaxLength, known.Pattern, known.Enum = level.MinLength, level.MaxLength, level.Pattern, level.Enum
	case "integer":
		// A bound that the format cannot hold is an error for every value.
		if (level.Format == "int32" || level.Format == "int64" || level.Format == "") && isInt32(level.Minimum) && isInt32(level.Maximum) {
			known.Format, known.Minimum, known.Maximum = level.Format, level.Minimum, level.Maximum
		}
	case "array":
		known.MinItems, known.MaxItems = level.MinItems, level.MaxItems
	case "object":
		known.MinProperties, known.MaxProperties, known.Required = level.MinProperties, level.MaxProperties, level.Required
	}
	if !reflect.DeepEqual(*level, known) {
		return bounds{}
	}
	return bounds{level, level.Type[0]}
}

func isInt32(bound *float64) bool { return bound == nil || *bound == float64(int32(*bound)) }

func between[N int64 | float64](least *N, value N, most *N) bool {
	return ptr.Deref(least, value) <= value && value <= ptr.Deref(most, value)
}

// accepts is false if upstream must decide.
func (b bounds) accepts(value any) bool {
	switch typed := value.(type) {
	case bool:
		return b.valueType == "boolean"
	case int64:
		return b.valueType == "integer" && typed >= math.MinInt32 && typed <= math.MaxInt32 && between(b.Minimum, float64(typed), b.Maximum)
	case string:
		return b.valueType == "string" && (len(b.Enum) == 0 || slices.Contains(b.Enum, value)) &&
			(b.MinLength == nil || validate.MinLength("", "", typed, *b.MinLength) == nil) &&
			(b.MaxLength == nil || validate.MaxLength("", "", typed, *b.MaxLength) == nil) &&
			(b.Pattern == "" || validate.Pattern("", "", typed, b.Pattern) == nil)
	case []any:
		return b.valueType == "array" && between(b.MinItems, int64(len(typed)), b.MaxItems)
	case map[string]any:
		return b.valueType == "object" && between(b.MinProperties, int64(len(typed)), b.MaxProperties) &&
			!slices.ContainsFunc(b.Required, func(name string) bool { return typed[name] == nil })
	}
	return false
}
