package backup

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const observedGeneration = "observedGeneration"

// statusAt returns a copy of the saved status for an object that now has another
// generation. An observedGeneration that was current becomes that generation, and
// any other stays below it.
func statusAt(saved *unstructured.Unstructured, generation int64) any {
	status := runtime.DeepCopyJSONValue(saved.Object["status"])
	// Earlier releases did not save the generation. Their statuses count as stale unless
	// they name generation 1, since a needless reconcile does less harm than a missed one.
	savedGeneration := max(saved.GetGeneration(), 1)
	eachWithObservedGeneration(status, func(fields map[string]any, nested bool) {
		observed, ok := observedGenerationOf(fields)
		if !ok || nested && saved.GetGeneration() > 0 && observed > savedGeneration {
			return // not a generation, or one copied from another object's conditions
		}
		if observed == savedGeneration {
			observed = generation
		} else {
			observed = min(observed, generation-1)
		}
		if _, isText := fields[observedGeneration].(string); isText {
			fields[observedGeneration] = strconv.FormatInt(observed, 10)
		} else {
			fields[observedGeneration] = observed
		}
	})
	return status
}

// dropZeroGenerations is for a schema that allows no observedGeneration of 0.
// It reports whether the status had one.
func dropZeroGenerations(status any) (dropped bool) {
	eachWithObservedGeneration(status, func(fields map[string]any, _ bool) {
		if observed, ok := observedGenerationOf(fields); ok && observed == 0 {
			delete(fields, observedGeneration)
			dropped = true
		}
	})
	return dropped
}

// observedGenerationOf also takes a number in a string, which some operators write.
func observedGenerationOf(fields map[string]any) (int64, bool) {
	if text, isText := fields[observedGeneration].(string); isText {
		number, err := strconv.ParseInt(text, 10, 64)
		return number, err == nil && strconv.FormatInt(number, 10) == text
	}
	number, ok := fields[observedGeneration].(int64)
	return number, ok
}

// eachWithObservedGeneration visits the maps that by convention have an observedGeneration: the status,
// its conditions, and nested conditions such as the Gateway API's status.parents[].conditions.
func eachWithObservedGeneration(status any, visit func(fields map[string]any, nested bool)) {
	if fields, ok := status.(map[string]any); ok {
		visit(fields, false)
		eachCondition(fields, false, visit)
	}
}

func eachCondition(value any, nested bool, visit func(fields map[string]any, nested bool)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachCondition(item, true, visit)
		}
	case map[string]any:
		conditions, _ := value["conditions"].([]any)
		for _, condition := range conditions {
			if fields, ok := condition.(map[string]any); ok {
				visit(fields, nested)
			}
		}
		for _, field := range value {
			eachCondition(field, true, visit)
		}
	}
}
