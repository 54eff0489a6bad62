package dryrun

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdkit/crdkit/internal/text/spelling"
)

// decoded is an object with the faults that the server's decoder finds in it.
type decoded struct {
	// object is nil if nothing could be made of the content.
	object  runtime.Object
	unknown []Cause
	// malformed values were replaced or dropped, so that the rest can be judged.
	malformed []Cause
}

func (d decoded) clean() bool { return len(d.unknown)+len(d.malformed) == 0 }

// decode goes on where the server stops at the first malformed value, and
// gives each its full path. It leaves content without the faults that it names.
func (r *Resource) decode(content map[string]any) decoded {
	var d decoded
	object, unknown, err := r.codec.decode(content)
	if err != nil {
		d.malformed = r.mendChildren(nil, content)
		var more []string
		object, more, err = r.codec.decode(content)
		unknown = append(unknown, more...)
	}
	if err != nil {
		d.malformed = append(d.malformed, malformed("", err))
	} else {
		d.object = object
	}
	slices.Sort(unknown)
	for _, path := range slices.Compact(unknown) {
		parent, fields, name := splitParent(content, path)
		delete(fields, name)
		d.unknown = append(d.unknown, Cause{
			Rule: UnknownField, Field: path, Message: "unknown field",
			Hint: spelling.Hint(name, r.codec.fieldsAt(parent)),
		})
	}
	return d
}

// mendChildren replaces each malformed value beneath a map or list.
func (r *Resource) mendChildren(path []step, parent any) (causes []Cause) {
	path = slices.Clip(path)
	switch parent := parent.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			mended, found := r.mend(append(path, step{key: key}), parent[key])
			if parent[key] = mended; mended == nil && len(found) > 0 {
				delete(parent, key)
			}
			causes = append(causes, found...)
		}
	case []any:
		for i := range parent {
			mended, found := r.mend(append(path, step{index: i, inList: true}), parent[i])
			parent[i], causes = mended, append(causes, found...)
		}
	}
	return causes
}

// mend asks the decoder about a value on its own, and narrows a refusal down to
// the values at fault. It returns what should stand in the value's place.
func (r *Resource) mend(path []step, value any) (any, []Cause) {
	decodes := func(v any) bool { return r.codec.probe(alone(path, v)) == nil }
	err := r.codec.probe(alone(path, value))
	if err == nil {
		return value, nil
	}
	if empty := emptied(value); empty != nil && decodes(empty) {
		if causes := r.mendChildren(path, value); len(causes) > 0 {
			return value, causes
		}
	}
	cause := malformed(join(path), err)
	if meant := retyped(value); cause.Rule == WrongType && meant != nil && decodes(meant) {
		if _, quoted := value.(string); quoted {
			cause.Hint = "remove the quotes"
		}
		return meant, []Cause{cause}
	}
	return nil, []Cause{cause}
}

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
// that in its place spares the faults that its absence would cause.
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
	} else if fault, ok := errors.AsType[*field.Error](err); ok {
		cause.Message = fault.ErrorBody()
	}
	return cause
}
