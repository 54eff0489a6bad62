package schemastore

import (
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	ruleUnknownField = "unknown-field"
	ruleRequired     = "required"
	ruleSchema       = "schema"
)

// Violation is one way in which an object breaks its schema.
type Violation struct {
	// Rule is "unknown-field", "required" or "schema".
	Rule string
	// Field is a path such as spec.ports[0].name, and empty for the whole
	// object. For an unknown or required field it is that field's own.
	Field   string
	Message string
	// Known lists, for an unknown field, the names that are allowed beside it.
	Known []string
}

// violations flattens the library's tree of errors about object.
func (s *Schema) violations(object any, failure *jsonschema.ValidationError) []Violation {
	field := fieldPath(object, failure.InstanceLocation)
	var found []Violation
	switch errorKind := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, nested := range failure.Causes {
			found = append(found, s.violations(object, nested)...)
		}
	case *kind.AnyOf, *kind.OneOf:
		found = s.alternatives(object, failure)
	case *kind.AdditionalProperties:
		known := s.knownFields(failure.SchemaURL)
		for _, name := range errorKind.Properties {
			found = append(found, Violation{Rule: ruleUnknownField, Field: child(field, name), Message: "unknown field", Known: known})
		}
	case *kind.Required:
		for _, name := range errorKind.Missing {
			found = append(found, Violation{Rule: ruleRequired, Field: child(field, name), Message: "Required value"})
		}
	}
	if len(found) == 0 {
		return []Violation{{Rule: ruleSchema, Field: field, Message: inEnglish(failure.ErrorKind)}}
	}
	return found
}

// alternatives explains a value that fits no branch of an anyOf or oneOf. One
// branch would do, so reporting each branch's errors separately would mislead.
func (s *Schema) alternatives(object any, failure *jsonschema.ValidationError) []Violation {
	field := fieldPath(object, failure.InstanceLocation)
	var wrongType kind.Type
	var branches [][]Violation
	for _, nested := range failure.Causes {
		if mismatch := typeMismatch(nested, len(failure.InstanceLocation)); mismatch != nil {
			wrongType.Got = mismatch.Got
			wrongType.Want = append(wrongType.Want, mismatch.Want...)
		} else {
			branches = append(branches, ordered(s.violations(object, nested)))
		}
	}
	switch {
	case len(failure.Causes) == 0: // Several branches of a oneOf fit.
		return nil
	case len(branches) == 0:
		slices.Sort(wrongType.Want)
		wrongType.Want = slices.Compact(wrongType.Want)
		return []Violation{{Rule: ruleSchema, Field: field, Message: inEnglish(&wrongType)}}
	case len(branches) == 1:
		return branches[0]
	}

	var options []string
	for _, branch := range branches {
		var messages []string
		for _, violation := range branch {
			if violation.Field != field {
				violation.Message = violation.Field + ": " + violation.Message
			}
			messages = append(messages, violation.Message)
		}
		options = append(options, "("+strings.Join(messages, "; ")+")")
	}
	return []Violation{{Rule: ruleSchema, Field: field, Message: "fits none of the alternatives: " + strings.Join(options, " or ")}}
}

// typeMismatch is the error of a branch that is meant for another type of
// value, where the value is depth steps into the object. Otherwise it is nil.
func typeMismatch(branch *jsonschema.ValidationError, depth int) *kind.Type {
	switch errorKind := branch.ErrorKind.(type) {
	case *kind.Reference:
		if len(branch.Causes) == 1 {
			return typeMismatch(branch.Causes[0], depth)
		}
	case *kind.Type:
		if len(branch.InstanceLocation) == depth {
			return errorKind
		}
	}
	return nil
}

// fieldPath follows steps through value, since only the value tells an index
// from a key made of digits.
func fieldPath(value any, steps []string) string {
	path := ""
	for _, step := range steps {
		items, _ := value.([]any)
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(items) {
			path, value = path+"["+step+"]", items[index]
		} else {
			fields, _ := value.(map[string]any)
			path, value = child(path, step), fields[step]
		}
	}
	return path
}

func child(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func inEnglish(errorKind jsonschema.ErrorKind) string {
	return errorKind.LocalizedString(message.NewPrinter(language.English))
}
