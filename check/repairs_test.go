package check_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// without copies an object, less the values at some paths.
func without(object *unstructured.Unstructured, paths []string) *unstructured.Unstructured {
	for _, path := range paths {
		object = replaced(object, path, func(any) any { return nil })
	}
	return object
}

// withEachReplacement copies an object for each way to fix its malformed values:
// by removing one, or by adding or removing its quotes.
func withEachReplacement(object *unstructured.Unstructured, paths []string) []*unstructured.Unstructured {
	if len(paths) == 0 {
		return []*unstructured.Unstructured{object}
	}
	return slices.Concat(withEachReplacement(without(object, paths[:1]), paths[1:]), withEachReplacement(replaced(object, paths[0], requoted), paths[1:]))
}

func requoted(value any) any {
	switch value := value.(type) {
	case bool, int64, float64:
		return fmt.Sprint(value)
	case string:
		if number, err := strconv.ParseInt(value, 10, 64); err == nil {
			return number
		}
	}
	return nil
}

// replaced copies an object, and changes the value at a path. A field that becomes nil is removed.
func replaced(object *unstructured.Unstructured, target string, change func(any) any) *unstructured.Unstructured {
	object = object.DeepCopy()
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				if childPath := strings.TrimPrefix(path+"."+key, "."); childPath != target {
					walk(childPath, child)
				} else if value[key] = change(child); value[key] == nil {
					delete(value, key)
				}
			}
		case []any:
			for i, child := range value {
				if childPath := fmt.Sprintf("%s[%d]", path, i); childPath != target {
					walk(childPath, child)
				} else {
					value[i] = change(child)
				}
			}
		}
	}
	walk("", object.Object)
	return object
}

// repairs are the copies of an object in which some or all of its differences from a valid one are undone.
func repairs(object, valid *unstructured.Unstructured) (all []*unstructured.Unstructured) {
	for _, content := range mixtures(object.Object, valid.Object)[1:] {
		all = append(all, &unstructured.Unstructured{Object: content.(map[string]any)})
	}
	return all
}

// mixtures takes each field from one value or the other, in every way. The first is all of a.
func mixtures(a, b any) []any {
	if reflect.DeepEqual(a, b) {
		return []any{a}
	}
	fieldsA, isMapA := a.(map[string]any)
	fieldsB, isMapB := b.(map[string]any)
	if !isMapA || !isMapB {
		return []any{a, b}
	}
	type absent struct{}
	get := func(fields map[string]any, key string) any {
		if value, ok := fields[key]; ok {
			return value
		}
		return absent{}
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(fieldsA)), maps.Keys(fieldsB))
	slices.Sort(keys)
	all := []any{map[string]any{}}
	for _, key := range slices.Compact(keys) {
		var longer []any
		for _, value := range mixtures(get(fieldsA, key), get(fieldsB, key)) {
			for _, partial := range all {
				fields := maps.Clone(partial.(map[string]any))
				if _, omit := value.(absent); !omit {
					fields[key] = value
				}
				longer = append(longer, fields)
			}
		}
		all = longer
	}
	return all
}
