package check_test

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
)

var oddValues = []any{
	nil, true, int64(-1), int64(0), int64(3), int64(1) << 40, 1.5, "", "other", "Not A Name", "12",
	[]any{}, []any{"x"}, map[string]any{}, map[string]any{"stray": "x"},
}

// withTypos is a copy of an object with a few of the typos that people make.
// Its apiVersion, kind and name stay, so that it goes to the same place.
func withTypos(t *rapid.T, validObject *unstructured.Unstructured) *unstructured.Unstructured {
	object := validObject.DeepCopy()
	for range rapid.IntRange(0, 2).Draw(t, "typos") {
		var typos []func()
		findTypos(t, object.Object, &typos)
		// Not a draw of the index itself, which would favour the first fields.
		typos[rapid.Uint64().Draw(t, "typo")*2654435761%uint64(len(typos))]()
	}
	object.SetGroupVersionKind(validObject.GroupVersionKind())
	if _, ok := object.Object["metadata"].(map[string]any); !ok {
		delete(object.Object, "metadata")
	}
	object.SetName(validObject.GetName())
	object.SetNamespace(validObject.GetNamespace())
	return object
}

func findTypos(t *rapid.T, value any, typos *[]func()) {
	odd := func() any { return runtime.DeepCopyJSONValue(rapid.SampledFrom(oddValues).Draw(t, "value")) }
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			*typos = append(*typos, func() { value[i] = odd() })
			findTypos(t, item, typos)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			*typos = append(*typos,
				func() { value[key] = odd() },
				func() { value[key] = changed(value[key]) },
				func() { delete(value, key) },
				func() { value[key+"x"] = value[key]; delete(value, key) })
			findTypos(t, value[key], typos)
		}
	}
}

// changed is another value of the same type.
func changed(value any) any {
	switch value := value.(type) {
	case string:
		return value + "b"
	case int64:
		return value + 100
	case bool:
		return !value
	case []any:
		return append(value, runtime.DeepCopyJSONValue(value).([]any)...)
	}
	return value
}
