package fastpath

import (
	"encoding"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Decode fills a new Go value as the server's strict JSON decoder would, without going through text.
// It returns false for an unknown field, a wrong type and anything unusual. The value is then of no use.
func Decode(content, into any) bool {
	target := reflect.ValueOf(into).Elem()
	return decoderOf(target.Type())(content, target)
}

// decoder fills a zero value. A null leaves it zero, unless its type decodes itself.
type decoder func(content any, into reflect.Value) bool

var decoders sync.Map

// decoderOf builds the decoder on first use, which also ends the recursion in types that contain themselves.
func decoderOf(t reflect.Type) decoder {
	if known, ok := decoders.Load(t); ok {
		return known.(decoder)
	}
	built := sync.OnceValue(func() decoder { return newDecoder(t) })
	known, _ := decoders.LoadOrStore(t, decoder(func(content any, into reflect.Value) bool { return built()(content, into) }))
	return known.(decoder)
}

func newDecoder(t reflect.Type) decoder {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray](), t == reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]():
		return decodeInnerSchema
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return decodeItself
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return unsupported
	}
	switch t.Kind() {
	case reflect.String:
		return decoding(func(text string, into reflect.Value) bool {
			into.SetString(text)
			return utf8.ValidString(text)
		})
	case reflect.Bool:
		return decoding(func(truth bool, into reflect.Value) bool {
			into.SetBool(truth)
			return true
		})
	case reflect.Int, reflect.Int32, reflect.Int64:
		return decoding(func(number int64, into reflect.Value) bool {
			into.SetInt(number)
			return into.Int() == number
		})
	case reflect.Float64:
		return decodeFloat
	case reflect.Pointer:
		return pointerDecoder(t)
	case reflect.Slice:
		return sliceDecoder(t)
	case reflect.Map:
		return mapDecoder(t)
	case reflect.Struct:
		return structDecoder(t)
	}
	return unsupported
}

func unsupported(any, reflect.Value) bool { return false }

// decoding makes a decoder that takes one type of content, or null.
func decoding[Content any](decode func(Content, reflect.Value) bool) decoder {
	return func(content any, into reflect.Value) bool {
		typed, ok := content.(Content)
		return content == nil || ok && decode(typed, into)
	}
}

func decodeItself(content any, into reflect.Value) bool {
	encoded, err := json.Marshal(content)
	return err == nil && into.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(encoded) == nil
}

// decodeInnerSchema is for a CRD's items and additionalProperties. Through their own methods, each level would be encoded once for each level above it.
func decodeInnerSchema(content any, into reflect.Value) bool {
	if fields, _ := content.(map[string]any); fields == nil {
		return decodeItself(content, into)
	}
	schema := new(apiextensionsv1.JSONSchemaProps)
	switch into := into.Addr().Interface().(type) {
	case *apiextensionsv1.JSONSchemaPropsOrArray:
		into.Schema = schema
	case *apiextensionsv1.JSONSchemaPropsOrBool:
		into.Schema, into.Allows = schema, true
	}
	return Decode(content, schema)
}

func decodeFloat(content any, into reflect.Value) bool {
	switch number := content.(type) {
	case int64:
		into.SetFloat(float64(number))
	case float64:
		into.SetFloat(number)
	default:
		return content == nil
	}
	return true
}

func pointerDecoder(t reflect.Type) decoder {
	decode := decoderOf(t.Elem())
	return func(content any, into reflect.Value) bool {
		if content == nil {
			return true
		}
		into.Set(reflect.New(t.Elem()))
		return decode(content, into.Elem())
	}
}

func sliceDecoder(t reflect.Type) decoder {
	if t.Elem().Kind() == reflect.Uint8 {
		return decoding(func(text string, into reflect.Value) bool {
			data, err := base64.StdEncoding.DecodeString(text)
			into.SetBytes(data)
			return err == nil
		})
	}
	decode := decoderOf(t.Elem())
	return decoding(func(items []any, into reflect.Value) bool {
		into.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i, item := range items {
			if !decode(item, into.Index(i)) {
				return false
			}
		}
		return items != nil // a nil list stands for null
	})
}

func mapDecoder(t reflect.Type) decoder {
	if t.Key().Kind() != reflect.String || reflect.PointerTo(t.Key()).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return unsupported
	}
	decode := decoderOf(t.Elem())
	return decoding(func(fields map[string]any, into reflect.Value) bool {
		into.Set(reflect.MakeMapWithSize(t, len(fields)))
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for name, field := range fields {
			key.SetString(name)
			if value.SetZero(); !utf8.ValidString(name) || !decode(field, value) {
				return false
			}
			into.SetMapIndex(key, value)
		}
		return fields != nil
	})
}

type structField struct {
	index  []int
	decode decoder
}

func structDecoder(t reflect.Type) decoder {
	known := map[string]structField{}
	addFields(known, t, nil)
	return decoding(func(fields map[string]any, into reflect.Value) bool {
		for name, content := range fields {
			if field, ok := known[name]; !ok || !field.decode(content, into.FieldByIndex(field.index)) {
				return false
			}
		}
		return fields != nil
	})
}

// addFields adds the fields that a JSON tag names, also those of inlined structs.
func addFields(known map[string]structField, t reflect.Type, parent []int) {
	for field := range t.Fields() {
		index := slices.Concat(parent, field.Index)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch _, taken := known[name]; {
		case !field.IsExported() || name == "-":
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			addFields(known, field.Type, index)
		case name == "":
		case taken || strings.Contains(options, "string"):
			known[name] = structField{index, unsupported}
		default:
			known[name] = structField{index, decoderOf(field.Type)}
		}
	}
}
