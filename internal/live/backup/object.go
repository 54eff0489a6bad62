package backup

import (
	"context"
	"errors"
	"reflect"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/crdkit/crdkit/internal/live/crdready"
)

// unfinishedAnnotation marks an object that still lacks its status or owners, so that a second run
// can tell it from one that was there before. Its value is the highest generation that the
// restored spec can have. An object with a higher one was changed by someone else.
const unfinishedAnnotation = "crdkit-restore-unfinished"

const fieldManager = "crdkit"

func (r *restorer) resourceOf(object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := r.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	return r.cluster.Dynamic.Resource(mapping.Resource).Namespace(object.GetNamespace()), nil
}

// create is the first step for an object: it writes all but its status and owners.
func (r *restorer) create(ctx context.Context, saved *unstructured.Unstructured) (outcome, error) {
	var existing *unstructured.Unstructured
	resource, err := r.resourceOf(saved)
	if err == nil {
		existing, err = resource.Get(ctx, saved.GetName(), metav1.GetOptions{})
	}
	if absent := apierrors.IsNotFound(err) || r.options.DryRun && meta.IsNoMatchError(err); err != nil && !absent {
		return outcome{}, err
	}
	isCustom := stageOf(saved) == objectStage
	done := outcome{restored: true}
	switch {
	case existing != nil && existing.GetDeletionTimestamp() != nil:
		return outcome{}, errors.New("it is being deleted: restore again once it is gone")
	case existing != nil && existing.GetAnnotations()[unfinishedAnnotation] != "":
		done.needsFinish = true
	case existing != nil && (!isCustom || !r.options.Overwrite):
		done = outcome{kept: true}
	default:
		done.needsFinish = isCustom && (saved.Object["status"] != nil || len(saved.GetOwnerReferences()) > 0)
		if !r.options.DryRun {
			if err := put(ctx, resource, saved, existing, done.needsFinish); err != nil {
				return outcome{}, err
			}
		}
	}
	if stageOf(saved) != crdStage || r.options.DryRun {
		return done, nil
	}
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return done, crdready.Wait(waiting, r.cluster.Config, saved.GetName())
}

// put creates the object, or replaces the existing one.
func put(ctx context.Context, resource dynamic.ResourceInterface, saved, existing *unstructured.Unstructured, mark bool) error {
	object := saved.DeepCopy()
	object.SetUID("")
	object.SetGeneration(0)
	object.SetOwnerReferences(nil)
	var oldGeneration int64
	if existing != nil {
		oldGeneration = existing.GetGeneration()
		object.SetResourceVersion(existing.GetResourceVersion())
	}
	// The server takes this status only if the CRD has no status subresource.
	if saved.Object["status"] != nil {
		object.Object["status"] = statusAt(saved, max(oldGeneration, 1))
	}
	if mark {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{unfinishedAnnotation: strconv.FormatInt(oldGeneration+1, 10)}))
	}
	// Strict, since a CRD that has changed would silently drop fields.
	_, err := retryWithoutZeros(object, func() (*unstructured.Unstructured, error) {
		if existing == nil {
			return resource.Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
		}
		return resource.Update(ctx, object, metav1.UpdateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
	})
	return err
}

// finish is the second step for an object: it writes its status and owners.
func (r *restorer) finish(ctx context.Context, saved *unstructured.Unstructured) (outcome, error) {
	owners, orphans, err := r.findOwners(ctx, saved)
	done := outcome{orphans: orphans}
	if err != nil || r.options.DryRun {
		return done, err
	}
	resource, err := r.resourceOf(saved)
	if err != nil {
		return done, err
	}
	return done, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := resource.Get(ctx, saved.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		if object, err = restoreStatus(ctx, resource, saved, object); err != nil {
			return err
		}
		object.SetOwnerReferences(owners)
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", unfinishedAnnotation)
		_, err = retryWithoutZeros(object, func() (*unstructured.Unstructured, error) {
			return resource.Update(ctx, object, metav1.UpdateOptions{FieldManager: fieldManager})
		})
		return err
	})
}

// restoreStatus writes the status through the subresource, and returns the new object.
// Without a subresource it only sets the status, for the caller's update to write.
func restoreStatus(ctx context.Context, resource dynamic.ResourceInterface, saved, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	generation := object.GetGeneration()
	if highest, err := strconv.ParseInt(object.GetAnnotations()[unfinishedAnnotation], 10, 64); err == nil {
		generation = min(generation, highest)
	}
	status := statusAt(saved, generation)
	if status == nil || reflect.DeepEqual(status, object.Object["status"]) {
		return object, nil
	}
	object.Object["status"] = status
	updated, err := retryWithoutZeros(object, func() (*unstructured.Unstructured, error) {
		return resource.UpdateStatus(ctx, object, metav1.UpdateOptions{FieldManager: fieldManager})
	})
	if !apierrors.IsNotFound(err) {
		return updated, err
	}
	if generation == object.GetGeneration() {
		// Without a subresource, a change to the status raises the generation too.
		object.Object["status"] = statusAt(saved, generation+1)
	}
	return object, nil
}

// retryWithoutZeros calls write. A stale observedGeneration is often restored as 0, which
// a schema may forbid, so an invalid object is tried once more without those fields.
func retryWithoutZeros(object *unstructured.Unstructured, write func() (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	written, err := write()
	if apierrors.IsInvalid(err) && dropZeroGenerations(object.Object["status"]) {
		if written, retryErr := write(); retryErr == nil {
			return written, nil
		}
	}
	return written, err
}
