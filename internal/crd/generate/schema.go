package generate

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type props = apiextensionsv1.JSONSchemaProps

// fieldPath is the path of a value in a custom resource.
type fieldPath struct {
	goPath   string // Kiln.Spec.Fuel
	jsonPath string // .spec.fuel
	repeated bool   // inside a list or map
}

func (p fieldPath) errorf(format string, arguments ...any) error {
	return fmt.Errorf("%s: %w", p.goPath, fmt.Errorf(format, arguments...))
}

// walker turns the types of one version into schemas.
type walker struct {
	version *apiextensionsv1.CustomResourceDefinitionVersion
	open    map[reflect.Type]bool // the types from the root down to here
}

const freeFormHint = "apiextensionsv1.JSON holds any value"

func (w walker) schemaOf(t reflect.Type, at fieldPath) (props, error) {
	if schema, ok := knownSchema(t); ok {
		return schema, nil
	}
	if w.open[t] {
		return props{}, at.errorf("%s contains itself, which a CRD cannot express; %s", t, freeFormHint)
	}
	w.open[t] = true
	defer delete(w.open, t)

	switch {
	case implements[json.Marshaler](t):
		return props{}, at.errorf("%s has its own MarshalJSON, so its shape is unknown; use MarshalText for a string, or %s", t, freeFormHint)
	case implements[encoding.TextMarshaler](t):
		return props{Type: "string"}, nil
	}
	switch t.Kind() {
	case reflect.Bool:
		return props{Type: "boolean"}, nil
	case reflect.String:
		return props{Type: "string"}, nil
	case reflect.Int32, reflect.Uint32:
		return props{Type: "integer", Format: "int32"}, nil
	case reflect.Int64, reflect.Uint64:
		return props{Type: "integer", Format: "int64"}, nil
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Uint, reflect.Uint8, reflect.Uint16:
		return props{Type: "integer"}, nil
	case reflect.Float32, reflect.Float64:
		return props{Type: "number"}, nil
	case reflect.Pointer:
		return w.schemaOf(t.Elem(), at)
	case reflect.Slice, reflect.Array:
		return w.listSchema(t, at)
	case reflect.Map:
		return w.mapSchema(t, at)
	case reflect.Struct:
		return w.structSchema(t, at)
	case reflect.Interface:
		return props{}, at.errorf("a CRD cannot express the interface type %s; %s", t, freeFormHint)
	}
	return props{}, at.errorf(`a CRD cannot express %s; json:"-" leaves a field out`, t)
}

func implements[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}

func (w walker) listSchema(t reflect.Type, at fieldPath) (props, error) {
	at.repeated = true
	items, err := w.schemaOf(t.Elem(), at)
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && items.Type == "integer" {
		return props{Type: "string", Format: "byte"}, nil
	}
	schema := props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &items}}
	if t.Elem() == conditionType {
		schema.XListType, schema.XListMapKeys = new("map"), []string{"type"}
	}
	return schema, err
}

func (w walker) mapSchema(t reflect.Type, at fieldPath) (props, error) {
	if t.Key().Kind() != reflect.String {
		return props{}, at.errorf("a map's keys must be strings, not %s", t.Key())
	}
	at.repeated = true
	values, err := w.schemaOf(t.Elem(), at)
	return mapOf(values), err
}

func mapOf(values props) props {
	return props{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &values}}
}

func (w walker) structSchema(t reflect.Type, at fieldPath) (props, error) {
	schema := upstreamStruct(t)
	for field := range t.Fields() {
		if err := w.addField(&schema, t, field, at); err != nil {
			return props{}, err
		}
	}
	slices.Sort(schema.Required)
	return schema, nil
}
