package operator

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// UpdateStatus writes what change does to an object through its status subresource.
// If nothing changes nothing is written. If the object is out of date the error
// is a conflict, which a reconciler returns to be called again. Required fields
// that were never stored are written too, with their zero values.
func UpdateStatus(ctx context.Context, c client.Client, object client.Object, change func()) error {
	if patch := patchFor(object, change); patch != nil {
		return patchStatus(ctx, c, object, patch)
	}
	return nil
}

// SetCondition adds or updates one of an object's conditions, in memory, as an
// observation of its current generation. Its lastTransitionTime moves only when
// its status does.
func SetCondition(object client.Object, conditions *[]metav1.Condition, condition metav1.Condition) {
	condition.ObservedGeneration = object.GetGeneration()
	meta.SetStatusCondition(conditions, condition)
}

// UpdateConditions is SetCondition for each of updates, within UpdateStatus.
// conditions must point into the object.
func UpdateConditions(ctx context.Context, c client.Client, object client.Object, conditions *[]metav1.Condition, updates ...metav1.Condition) error {
	return UpdateStatus(ctx, c, object, func() {
		for _, condition := range updates {
			SetCondition(object, conditions, condition)
		}
	})
}

// patchFor makes a change, and returns its patch, or nil if it changed nothing.
func patchFor(object client.Object, change func()) client.Patch {
	before := object.DeepCopyObject().(client.Object)
	if change(); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}
