package dryrun

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"
)

// typedCodec decodes a built-in kind through its Go type.
type typedCodec struct {
	scheme *runtime.Scheme
	sample runtime.Object
}

func (c typedCodec) kind() schema.GroupVersionKind {
	return c.sample.GetObjectKind().GroupVersionKind()
}

func (c typedCodec) hub() schema.GroupVersion {
	return schema.GroupVersion{Group: c.kind().Group, Version: runtime.APIVersionInternal}
}

func (c typedCodec) unmarshal(content map[string]any) (versioned runtime.Object, unknown []string, err error) {
	encoded, err := json.Marshal(content)
	if err != nil {
		return nil, nil, err
	}
	versioned = c.sample.DeepCopyObject()
	strict, err := kjson.UnmarshalStrict(encoded, versioned)
	for _, fault := range strict {
		if fault, ok := errors.AsType[kjson.FieldError](fault); ok {
			unknown = append(unknown, fault.FieldPath())
		}
	}
	return versioned, unknown, err
}

func (c typedCodec) decode(content map[string]any) (runtime.Object, []string, error) {
	versioned, unknown, err := c.unmarshal(content)
	if err != nil {
		return nil, nil, err
	}
	c.scheme.Default(versioned)
	object, err := c.scheme.UnsafeConvertToVersion(versioned, c.hub())
	return object, unknown, err
}

func (c typedCodec) probe(part map[string]any) error {
	_, _, err := c.unmarshal(part)
	return err
}

func (c typedCodec) external(object runtime.Object) (runtime.Object, error) {
	return c.scheme.ConvertToVersion(object, c.kind().GroupVersion())
}

func (c typedCodec) merge(previous, wanted, live []byte) ([]byte, error) {
	strategies, err := strategicpatch.NewPatchMetaFromStruct(c.sample)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(previous, wanted, live, strategies, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(live, patch, strategies)
}

func (c typedCodec) fieldsAt(path []step) []string {
	return goFieldsAt(reflect.TypeOf(c.sample), path)
}

func goFieldsAt(t reflect.Type, path []step) []string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if len(path) > 0 && (t.Kind() == reflect.Slice || t.Kind() == reflect.Map) {
		return goFieldsAt(t.Elem(), path[1:])
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var names []string
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			names = append(names, goFieldsAt(field.Type, path)...)
		case len(path) == 0:
			names = append(names, name)
		case name == path[0].key:
			return goFieldsAt(field.Type, path[1:])
		}
	}
	return names
}
