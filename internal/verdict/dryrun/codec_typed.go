package dryrun

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"

	"github.com/crdkit/crdkit/internal/verdict/fastpath"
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
	if versioned = c.sample.DeepCopyObject(); fastpath.Decode(content, versioned) {
		return versioned, nil, nil
	}
	encoded, err := json.Marshal(content)
	if err != nil {
		return nil, nil, err
	}
	versioned = c.sample.DeepCopyObject()
	strict, err := kjson.UnmarshalStrict(encoded, versioned)
	for _, strictErr := range strict {
		if fieldErr, ok := errors.AsType[kjson.FieldError](strictErr); ok {
			unknown = append(unknown, fieldErr.FieldPath())
		}
	}
	return versioned, unknown, err
}

func (c typedCodec) decode(content map[string]any) (runtime.Object, []string, error) {
	versioned, unknown, err := c.unmarshal(content)
	if err != nil {
		return nil, nil, err
	}
	if len(unknown) >= maxStrictErrors {
		unknown = c.unknownUnder(nil, content)
	}
	c.scheme.Default(versioned)
	object, err := c.scheme.UnsafeConvertToVersion(versioned, c.hub())
	return object, unknown, err
}

// maxStrictErrors is the most unknown fields that the decoder reports at once.
const maxStrictErrors = 100

// unknownUnder finds all unknown fields in a map or list, by decoding its parts one by one.
func (c typedCodec) unknownUnder(path []step, parent any) (all []string) {
	for next, child := range children(parent) {
		path := append(slices.Clip(path), next)
		_, unknown, _ := c.unmarshal(objectWithOnly(path, child))
		if len(unknown) >= maxStrictErrors {
			all = append(all, c.unknownUnder(path, child)...)
			continue
		}
		// In the part, every list on the path has only one item.
		inPart := slices.Clone(path)
		for i := range inPart {
			inPart[i].index = 0
		}
		for _, field := range unknown {
			all = append(all, join(path)+strings.TrimPrefix(field, join(inPart)))
		}
	}
	return all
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
