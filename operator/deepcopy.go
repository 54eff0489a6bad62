package operator

import (
	"reflect"
)

// DeepCopy copies an API object by reflection, so that DeepCopyObject is one line:
//
//	func (w *Widget) DeepCopyObject() runtime.Object { return operator.DeepCopy(w) }
//
// Fields that have a DeepCopyInto method are copied by it.
func DeepCopy[T any](object *T) *T {
	if object == nil {
		return nil
	}
	copied := *object
	detachParts(reflect.ValueOf(&copied).Elem())
	return &copied
}

// detach gives a shallow copy its own copy of all that it refers to.
func detach(value reflect.Value) {
	// A struct inherits the method of one that it embeds, which copies only that part.
	if method := value.Addr().MethodByName("DeepCopyInto"); value.Kind() == reflect.Struct && method.IsValid() && method.Type() == reflect.FuncOf([]reflect.Type{value.Addr().Type()}, nil, false) {
		copied := reflect.New(value.Type())
		method.Call([]reflect.Value{copied})
		value.Set(copied.Elem())
		return
	}
	detachParts(value)
}

func detachParts(value reflect.Value) {
	switch kind := value.Kind(); {
	case kind == reflect.Struct:
		for field, part := range value.Fields() {
			if field.IsExported() {
				detach(part)
			} else if field.Anonymous && part.Kind() == reflect.Struct {
				detachParts(part)
			}
		}
	case kind == reflect.Array:
		for i := range value.Len() {
			detach(value.Index(i))
		}
	case kind == reflect.Slice && !value.IsNil():
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for i := range value.Len() {
			detach(value.Index(i))
		}
	case kind == reflect.Map && !value.IsNil():
		entries := reflect.MakeMapWithSize(value.Type(), value.Len())
		for key, entry := range value.Seq2() {
			entries.SetMapIndex(key, detached(entry))
		}
		value.Set(entries)
	case kind == reflect.Pointer && !value.IsNil():
		value.Set(detached(value.Elem()).Addr())
	case kind == reflect.Interface && !value.IsNil():
		value.Set(detached(value.Elem()))
	}
}

func detached(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	detach(copied)
	return copied
}
