package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// patchStatus sends a merge patch, and adds to it the required fields that it lacks.
//
// A Go value cannot tell a field that is zero from one that was never stored, so
// a patch between two of them leaves such fields out. Only those that the server
// asks for are added: the zero value of an optional field may be invalid, or
// override a default.
func patchStatus(ctx context.Context, c client.Client, object client.Object, patch client.Patch) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	// Each round adds at least one of the object's fields, so this ends.
	for {
		patchErr := c.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, data))
		missing := missingFields(patchErr)
		if len(missing) == 0 {
			return patchErr
		}
		filled := object.DeepCopyObject()
		replaceNilWithEmpty(reflect.ValueOf(filled))
		values, err := runtime.DefaultUnstructuredConverter.ToUnstructured(filled)
		var fields map[string]any
		if err := errors.Join(err, utiljson.Unmarshal(data, &fields)); err != nil {
			return errors.Join(patchErr, err)
		}
		if !addMissing(fields, values, "", missing) {
			return patchErr
		}
		if data, err = json.Marshal(fields); err != nil {
			return errors.Join(patchErr, err)
		}
	}
}

// missingFields returns the paths of the required fields that an error names.
func missingFields(err error) sets.Set[string] {
	paths := sets.New[string]()
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if cause.Type == metav1.CauseTypeFieldValueRequired {
				paths.Insert(cause.Field)
			}
		}
	}
	return paths
}

// addMissing copies the missing fields from values into a patch, and reports
// whether it added any. prefix is the path of both maps, with its final dot.
func addMissing(patch, values map[string]any, prefix string, missing sets.Set[string]) (added bool) {
	for name, value := range values {
		path := prefix + name
		wanted := missing.Has(path) && patch[name] == nil && value != nil
		if object, ok := value.(map[string]any); ok {
			// A missing object starts empty, and the server names its required fields next.
			inner, _ := patch[name].(map[string]any)
			if inner == nil {
				inner = map[string]any{}
			}
			if addMissing(inner, object, path+".", missing) || wanted {
				patch[name], added = inner, true
			}
		} else if wanted {
			patch[name], added = value, true
		} else if items, ok := value.([]any); ok {
			patched, _ := patch[name].([]any) // a merge patch has all of a list, or none
			for i := range min(len(items), len(patched)) {
				inner, _ := patched[i].(map[string]any)
				item, _ := items[i].(map[string]any)
				if inner != nil && addMissing(inner, item, fmt.Sprintf("%s[%d].", path, i), missing) {
					added = true
				}
			}
		}
	}
	return added
}

// replaceNilWithEmpty makes nil slices and maps empty. As nil they are encoded as
// null, which the server takes for a missing field.
func replaceNilWithEmpty(value reflect.Value) {
	if !value.IsValid() || reflect.PointerTo(value.Type()).Implements(reflect.TypeFor[json.Marshaler]()) {
		return // a nil pointer, or a type with an encoding of its own
	}
	switch value.Kind() {
	case reflect.Pointer:
		replaceNilWithEmpty(value.Elem())
	case reflect.Struct:
		for field, part := range value.Fields() {
			if field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct {
				replaceNilWithEmpty(part)
			}
		}
	case reflect.Slice:
		if value.IsNil() {
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		}
		for i := range value.Len() {
			replaceNilWithEmpty(value.Index(i))
		}
	case reflect.Map:
		if value.IsNil() {
			value.Set(reflect.MakeMap(value.Type()))
		}
		for _, key := range value.MapKeys() {
			entry := reflect.New(value.Type().Elem()).Elem()
			entry.Set(value.MapIndex(key))
			replaceNilWithEmpty(entry)
			value.SetMapIndex(key, entry)
		}
	}
}
