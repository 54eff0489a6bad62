package migrate

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/crdkit/crdkit/internal/live"
)

// rewriter sends writes that change nothing. The server still stores the object
// again if its encoding differs, as it does when it was stored in another version.
type rewriter struct {
	crd       *live.CRD
	resource  dynamic.NamespaceableResourceInterface
	hasStatus bool
	dryRun    []string
}

type patch struct {
	Metadata struct {
		ResourceVersion string                      `json:"resourceVersion"`
		ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
	} `json:"metadata"`
}

func (w rewriter) rewrite(ctx context.Context, object *unstructured.Unstructured) error {
	resource, name := w.resource.Namespace(object.GetNamespace()), object.GetName()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if object == nil {
			if object, err = resource.Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		change := w.patchFor(object)
		object = nil // a retry needs a fresh one
		body, err := json.Marshal(change)
		if err != nil {
			return err
		}
		options := metav1.PatchOptions{DryRun: w.dryRun, FieldManager: "crdkit"}
		_, err = resource.Patch(ctx, name, types.MergePatchType, body, options)
		if err == nil || change.Metadata.ManagedFields != nil {
			return err
		}
		if apierrors.IsConflict(err) {
			return nil // another writer has already stored it again
		}
		// A webhook may have refused the write. Few webhooks match /status, so try that.
		// It is no help if managedFields must change, which /status ignores.
		if w.hasStatus {
			if _, viaStatus := resource.Patch(ctx, name, types.MergePatchType, body, options, "status"); viaStatus == nil {
				return nil
			}
		}
		return err
	})
	// A version that is no longer served gives NotFound too, but trimStoredVersions then sees that the CRD changed.
	if apierrors.IsNotFound(err) {
		if _, again := resource.Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(again) {
			return nil
		}
	}
	return err
}

func (w rewriter) patchFor(object *unstructured.Unstructured) (change patch) {
	change.Metadata.ResourceVersion = object.GetResourceVersion()
	entries := object.GetManagedFields()
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry metav1.ManagedFieldsEntry) bool {
		return !apihelpers.HasServedCRDVersion(w.crd, strings.TrimPrefix(entry.APIVersion, w.crd.Spec.Group+"/"))
	})
	switch {
	case len(kept) == len(entries):
	case len(kept) == 0:
		change.Metadata.ManagedFields = []metav1.ManagedFieldsEntry{{}} // an empty list would mean "leave them"
	default:
		change.Metadata.ManagedFields = kept
	}
	return change
}
