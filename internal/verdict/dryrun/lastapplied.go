package dryrun

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubectlutil "k8s.io/kubectl/pkg/util"
)

const lastAppliedHint = "client-side kubectl apply copies the whole object into an annotation; apply and check it with --server-side"

// annotationsWithLastApplied returns the annotations that client-side kubectl apply
// would send. It returns nil for an object that is too small for them to matter,
// and for one whose own annotations are already too large.
func (w *write) annotationsWithLastApplied(content map[string]any) map[string]string {
	// Annotations count twice: as they are, and within the last-applied one.
	if 2*maxJSONSize(content) < validation.TotalAnnotationSizeLimitB {
		return nil
	}
	metadata, _ := content["metadata"].(map[string]any)
	object := &unstructured.Unstructured{Object: maps.Clone(content)}
	if metadata == nil || validation.ValidateAnnotationsSize(object.GetAnnotations()) != nil {
		return nil
	}
	object.Object["metadata"] = maps.Clone(metadata)
	if object.SetNamespace(""); w.Namespaced() {
		object.SetNamespace(w.namespace)
	}
	if kubectlutil.CreateApplyAnnotation(object, unstructured.UnstructuredJSONScheme) != nil {
		return nil
	}
	return object.GetAnnotations()
}

// warnIfTooLargeToApply is for a create, which need not be made by kubectl apply.
func (w *write) warnIfTooLargeToApply(annotations map[string]string) {
	if err := validation.ValidateAnnotationsSize(annotations); err != nil {
		w.warn(Cause{Rule: clusterDependent, Field: "metadata", Message: fmt.Sprintf("too large for kubectl apply: %v", err), Hint: lastAppliedHint})
	}
}

// maxJSONSize is an upper bound of a value's length as JSON. It allocates nothing.
// The length of the manifest's text is no bound, because of aliases.
func maxJSONSize(value any) int {
	const longestEscape, longestNumber = len(`\u003c`), 26
	size := longestNumber
	switch value := value.(type) {
	case string:
		size += longestEscape * len(value)
	case []any:
		for _, item := range value {
			size += maxJSONSize(item)
		}
	case map[string]any:
		for key, child := range value {
			size += longestEscape*(len(key)+1) + maxJSONSize(child)
		}
	}
	return size
}

// dropNulls removes null fields, as kubectl apply does before it creates an object.
func dropNulls(value any) {
	if fields, ok := value.(map[string]any); ok {
		maps.DeleteFunc(fields, func(_ string, child any) bool { return child == nil })
	}
	for _, child := range children(value) {
		dropNulls(child)
	}
}
