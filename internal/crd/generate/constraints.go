package generate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const intOrString = "int-or-string"

// constrain applies the tags that describe a value of type t to its schema.
func constrain(schema *props, t reflect.Type, given tags) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if inner := given.items(); len(inner) > 0 {
		if err := constrainItems(schema, t, inner); err != nil {
			return fmt.Errorf("items: %w", err)
		}
	}
	for _, key := range valueTags {
		if text, ok := given[key]; ok {
			if err := setConstraint(schema, key, text); err != nil {
				return given.wrapError(key, err)
			}
		}
	}
	if err := cmp.Or(checkBounds(schema), checkListType(schema), addRules(schema, given)); err != nil {
		return err
	}
	// enum and default come last, so that they are validated against the other constraints.
	return setValues(schema, t, given)
}

func constrainItems(schema *props, t reflect.Type, given tags) error {
	switch {
	case schema.Items != nil:
		return constrain(schema.Items.Schema, t.Elem(), given)
	case schema.AdditionalProperties != nil:
		return constrain(schema.AdditionalProperties.Schema, t.Elem(), given)
	}
	return given.wrapError(given.keys()[0], fmt.Errorf("it is for a list or map, not %s", typeName(schema)))
}

func setConstraint(schema *props, key, text string) (err error) {
	var types []string
	number, textual, list, object := []string{"integer", "number"}, []string{"string", intOrString}, []string{"array"}, []string{"object"}
	switch key {
	case "description":
		schema.Description = text
	case "minimum":
		types, err = number, setNumber(&schema.Minimum, schema, text)
	case "maximum":
		types, err = number, setNumber(&schema.Maximum, schema, text)
	case "multipleOf":
		types, err = number, setNumber(&schema.MultipleOf, schema, text)
	case "exclusiveMinimum":
		types = number
		schema.ExclusiveMinimum, err = parseBool(text)
	case "exclusiveMaximum":
		types = number
		schema.ExclusiveMaximum, err = parseBool(text)
	case "minLength":
		types, err = textual, setCount(&schema.MinLength, text)
	case "maxLength":
		types, err = textual, setCount(&schema.MaxLength, text)
	case "pattern":
		types, schema.Pattern = textual, text
		_, err = regexp.Compile(text)
	case "format":
		types, schema.Format = slices.Concat(textual, number), text
	case "minItems":
		types, err = list, setCount(&schema.MinItems, text)
	case "maxItems":
		types, err = list, setCount(&schema.MaxItems, text)
	case "minProperties":
		types, err = object, setCount(&schema.MinProperties, text)
	case "maxProperties":
		types, err = object, setCount(&schema.MaxProperties, text)
	case "listType":
		types, err = list, oneOf(text, "atomic", "set", "map")
		if schema.XListType = &text; text != "map" {
			schema.XListMapKeys = nil // A list of conditions has a key by default.
		}
	case "listMapKeys":
		types, schema.XListMapKeys = list, commaList(text)
	case "mapType":
		types, err = object, oneOf(text, "atomic", "granular")
		schema.XMapType = &text
	case "nullable":
		schema.Nullable, err = parseBool(text)
	case "preserveUnknownFields":
		types, err = []string{"object", "array", "JSON"}, setPreserveUnknownFields(schema, text)
	case "embeddedResource":
		types = object
		schema.XEmbeddedResource, err = parseBool(text)
	}
	if types != nil {
		return cmp.Or(needType(schema, types...), err)
	}
	return err
}

func typeName(schema *props) string {
	if schema.XIntOrString {
		return intOrString
	}
	return cmp.Or(schema.Type, "JSON")
}

func needType(schema *props, types ...string) error {
	if !slices.Contains(types, typeName(schema)) {
		return fmt.Errorf("it is for %s, not %s", strings.Join(types, " or "), typeName(schema))
	}
	return nil
}

func setNumber(target **float64, schema *props, text string) error {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return errors.New("it is not a number")
	}
	if schema.Type == "integer" && number != math.Trunc(number) {
		return errors.New("it is not a whole number")
	}
	*target = &number
	return nil
}

func setCount(target **int64, text string) error {
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil || count < 0 {
		return errors.New("it is not a whole number of 0 or more")
	}
	*target = &count
	return nil
}

func setPreserveUnknownFields(schema *props, text string) error {
	preserve, err := parseBool(text)
	switch {
	case preserve:
		schema.XPreserveUnknownFields = &preserve
	case err == nil && schema.Type == "":
		return errors.New("free-form JSON has only unknown fields")
	default:
		schema.XPreserveUnknownFields = nil // the server refuses an explicit false
	}
	return err
}

func checkBounds(schema *props) error {
	switch {
	case schema.ExclusiveMinimum && schema.Minimum == nil:
		return errors.New("exclusiveMinimum needs a minimum")
	case schema.ExclusiveMaximum && schema.Maximum == nil:
		return errors.New("exclusiveMaximum needs a maximum")
	case schema.MultipleOf != nil && *schema.MultipleOf <= 0:
		return errors.New("multipleOf must be above 0")
	}
	return cmp.Or(
		checkOrder("imum", schema.Minimum, schema.Maximum),
		checkOrder("Length", schema.MinLength, schema.MaxLength),
		checkOrder("Items", schema.MinItems, schema.MaxItems),
		checkOrder("Properties", schema.MinProperties, schema.MaxProperties),
	)
}

func checkOrder[Number int64 | float64](suffix string, least, most *Number) error {
	if least != nil && most != nil && *least > *most {
		return fmt.Errorf("min%s %v is above max%[1]s %[3]v", suffix, *least, *most)
	}
	return nil
}
