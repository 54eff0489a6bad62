package generate

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	strictjson "sigs.k8s.io/json"
)

// setValues applies enum and default.
func setValues(schema *props, t reflect.Type, given tags) error {
	if list, ok := given["enum"]; ok {
		values, err := parseEnum(schema, t, list)
		if err != nil {
			return given.wrapError("enum", err)
		}
		schema.Enum = values
	}
	if text, ok := given["default"]; ok {
		value, err := parseValue(schema, t, text)
		if err != nil {
			return given.wrapError("default", err)
		}
		schema.Default = &value
	}
	return nil
}

func parseEnum(schema *props, t reflect.Type, list string) (values []apiextensionsv1.JSON, err error) {
	if schema.Type == "array" || schema.AdditionalProperties != nil {
		return nil, errors.New("use items.enum for a list or map")
	}
	if err := needType(schema, "string", "integer", "number", "boolean", intOrString); err != nil {
		return nil, err
	}
	if list == "" {
		return nil, errors.New("it is empty")
	}
	for _, text := range commaList(list) {
		value, err := parseValue(schema, t, text)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
		values = append(values, value)
	}
	return values, nil
}

// parseValue accepts only what both the Go type and the schema do.
func parseValue(schema *props, t reflect.Type, text string) (apiextensionsv1.JSON, error) {
	var value any = text
	_, notInteger := strconv.ParseInt(text, 10, 64)
	if isText := schema.Type == "string" || schema.XIntOrString && notInteger != nil && !strings.HasPrefix(text, `"`); !isText {
		value = nil
		if err := strictjson.UnmarshalCaseSensitivePreserveInts([]byte(text), &value); err != nil {
			return apiextensionsv1.JSON{}, fmt.Errorf("it is not JSON: %w", err)
		}
	}
	raw, err := json.Marshal(value)
	if err != nil {
		return apiextensionsv1.JSON{}, err
	}
	unknownFields, err := strictjson.UnmarshalStrict(raw, reflect.New(t).Interface())
	if err == nil && schema.XPreserveUnknownFields == nil {
		err = errors.Join(unknownFields...)
	}
	if err == nil {
		err = validateValue(schema, value)
	}
	return apiextensionsv1.JSON{Raw: raw}, err
}

func validateValue(schema *props, value any) error {
	text, err := json.Marshal(schema)
	if err != nil {
		return err
	}
	var openAPI spec.Schema
	if err := json.Unmarshal(text, &openAPI); err != nil {
		return err
	}
	var first error
	// The validator walks maps, so the order of its findings varies.
	for _, err := range validate.NewSchemaValidator(&openAPI, nil, "value", strfmt.Default).Validate(value).Errors {
		if first == nil || err.Error() < first.Error() {
			first = err
		}
	}
	if first != nil {
		return errors.New(strings.Replace(first.Error(), " in body", "", 1))
	}
	return nil
}
