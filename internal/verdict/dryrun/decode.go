package dryrun

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/text/spelling"
)

// decoded is an object with the errors that the server's decoder finds in it.
type decoded struct {
	// object is nil if the content could not be decoded at all.
	object runtime.Object
	// content is the manifest with its unknown and malformed fields removed or replaced, so that the rest can be judged.
	content            map[string]any
	unknown, malformed []decodeError
}

// decodeError is an unknown field or a malformed value.
type decodeError struct {
	Cause
	path []step
	// removed is set if nothing took the value's place.
	removed bool
	// overflows is set for an integer that is too large for its 32-bit field.
	overflows bool
	// value and nearest are those of an unknown field: what it held, and the name that was probably meant.
	value   any
	nearest string
}

func (d decoded) hasErrors() bool { return len(d.unknown)+len(d.malformed) > 0 }

// decode finds every malformed value and its full path, where the server stops at the first.
func (e *endpoint) decode(content map[string]any) decoded {
	d := decoded{content: content}
	object, unknown, err := e.codec.decode(content)
	if err != nil {
		d.malformed = e.isolateErrorsUnder(nil, content)
		object, unknown, err = e.codec.decode(content)
	}
	if err != nil {
		d.malformed = append(d.malformed, decodeError{Cause: malformed("", err)})
	} else {
		d.object = object
	}
	slices.Sort(unknown)
	for _, path := range slices.Compact(unknown) {
		parent, fields, name := splitParent(content, path)
		nearest := spelling.Nearest(name, e.codec.fieldsAt(parent))
		d.unknown = append(d.unknown, decodeError{
			Cause: Cause{Rule: UnknownField, Field: path, Message: "unknown field", Hint: spelling.Ask(nearest)},
			path:  append(parent, step{key: name}), removed: true, value: fields[name], nearest: nearest,
		})
		delete(fields, name)
	}
	d.unknown = dropCausesUnder(d.unknown, d.malformed)
	return d
}

// isolateErrorsUnder replaces or removes each malformed value in a map or list.
func (e *endpoint) isolateErrorsUnder(path []step, parent any) (decodeErrors []decodeError) {
	for next, child := range children(parent) {
		replacement, found := e.isolateErrors(append(slices.Clip(path), next), child)
		if len(found) > 0 {
			setAt(parent, []step{next}, replacement)
			decodeErrors = append(decodeErrors, found...)
		}
	}
	return decodeErrors
}

// isolateErrors decodes a value on its own, and narrows an error down to the values
// that cause it. It also returns what should take the value's place.
func (e *endpoint) isolateErrors(path []step, value any) (any, []decodeError) {
	decodes := func(v any) bool { return v != nil && e.codec.probe(objectWithOnly(path, v)) == nil }
	err := e.codec.probe(objectWithOnly(path, value))
	if err == nil {
		return value, nil
	}
	if decodes(emptied(value)) {
		if decodeErrors := e.isolateErrorsUnder(path, value); len(decodeErrors) > 0 {
			return value, decodeErrors
		}
	}
	m := decodeError{Cause: malformed(join(path), err), path: path}
	if meant := retyped(value); m.Rule == WrongType && decodes(meant) {
		if _, quoted := value.(string); quoted {
			m.Hint = hint.RemoveQuotes
		}
		return meant, []decodeError{m}
	}
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && typeErr.Type.Kind() == reflect.Int32 {
		if number, ok := value.(int64); ok {
			m.overflows = true
			return int64(int32(number)), []decodeError{m}
		}
	}
	m.removed = true
	return nil, []decodeError{m}
}

// emptied is an empty map or list, or nil for a scalar.
func emptied(value any) any {
	switch value.(type) {
	case map[string]any:
		return map[string]any{}
	case []any:
		return []any{}
	}
	return nil
}

// retyped is what a scalar would be with its quotes added or taken away. Judging
// that in its place avoids the errors that its absence would cause.
func retyped(value any) any {
	switch value := value.(type) {
	case bool, int64, float64:
		return fmt.Sprint(value)
	case string:
		if number, err := strconv.ParseInt(value, 10, 64); err == nil {
			return number
		}
		if truth, err := strconv.ParseBool(value); err == nil {
			return truth
		}
	}
	return nil
}

func malformed(path string, err error) Cause {
	cause := Cause{Rule: InvalidValue, Field: path, Message: err.Error()}
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		cause.Rule = WrongType
	} else if fieldErr, ok := errors.AsType[*field.Error](err); ok {
		cause.Message = fieldErr.ErrorBody()
	}
	return cause
}
