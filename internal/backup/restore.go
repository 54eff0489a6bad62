package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/retry"

	"github.com/crdkit/crdkit/internal/crdready"
	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/manifest"
)

// unfinished marks an object that still lacks its status or owners, so that a
// second run can tell it from one that was there before.
const unfinished = "crdkit-restore-unfinished"

// Options tune Restore.
type Options struct {
	// Overwrite replaces custom resources that exist. CRDs and Namespaces are never replaced.
	Overwrite bool
	// DryRun only reads.
	DryRun bool
	// Progress is optional.
	Progress func(done, total int64)
}

// Result counts the documents of a restore.
type Result struct {
	Restored, Kept int
	// Failures are objects that the server refused. Orphans name owners that were
	// not found, whose references were left out.
	Failures, Orphans []string
}

// Restore reads the file through before it writes anything. It then creates
// objects without their owners, and links them once all exist: the garbage
// collector would take one whose owner had not come yet.
func Restore(ctx context.Context, cluster *live.Cluster, path string, options Options) (Result, error) {
	r := restorer{
		cluster: cluster, options: options, inFile: map[types.UID]bool{}, pending: map[string]bool{}, owners: map[string]types.UID{},
		mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(cluster.Kube.Discovery())),
	}
	var done, total int64
	err := readFile(path, func(object *unstructured.Unstructured) error {
		r.inFile[object.GetUID()] = true
		total += 2
		return ctx.Err()
	})
	if err != nil {
		return Result{}, err
	}
	for _, step := range []func(context.Context, *unstructured.Unstructured) error{r.create, r.finish} {
		err := readFile(path, func(object *unstructured.Unstructured) error {
			if err := step(ctx, object); err != nil && ctx.Err() == nil {
				if object.GetKind() == manifest.CRDKind.Kind {
					return fmt.Errorf("%s: %w", describe(object), err)
				}
				r.Failures = append(r.Failures, fmt.Sprintf("%s: %v", describe(object), err))
			}
			if done++; options.Progress != nil {
				options.Progress(done, total)
			}
			return ctx.Err()
		})
		if err != nil {
			return r.Result, err
		}
	}
	return r.Result, nil
}

type restorer struct {
	Result
	cluster *live.Cluster
	options Options
	mapper  meta.ResettableRESTMapper
	inFile  map[types.UID]bool
	// pending are the objects to finish, and owners the UIDs that were looked up.
	pending map[string]bool
	owners  map[string]types.UID
}

func describe(object *unstructured.Unstructured) string {
	return object.GroupVersionKind().GroupKind().String() + " " + live.Name(object)
}

func (r *restorer) resourceOf(object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := r.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	return r.cluster.Dynamic.Resource(mapping.Resource).Namespace(object.GetNamespace()), nil
}

func (r *restorer) create(ctx context.Context, saved *unstructured.Unstructured) error {
	isCRD := saved.GetAPIVersion() == manifest.CRDAPIVersion
	isCustom := !isCRD && saved.GetAPIVersion() != "v1"
	var existing *unstructured.Unstructured
	resource, err := r.resourceOf(saved)
	if err == nil {
		existing, err = resource.Get(ctx, saved.GetName(), metav1.GetOptions{})
	}
	if absent := apierrors.IsNotFound(err) || r.options.DryRun && meta.IsNoMatchError(err); err != nil && !absent {
		return err
	}
	if existing != nil && existing.GetDeletionTimestamp() != nil {
		return errors.New("it is being deleted: restore again once it is gone")
	}

	resumed := existing != nil && existing.GetAnnotations()[unfinished] != ""
	needsFinish := resumed || isCustom && (saved.Object["status"] != nil || len(saved.GetOwnerReferences()) > 0)
	if existing != nil && !resumed && (!isCustom || !r.options.Overwrite) {
		r.Kept++
	} else {
		if !r.options.DryRun && !resumed {
			if err := put(ctx, resource, saved, existing, needsFinish); err != nil {
				return err
			}
		}
		r.Restored++
		r.pending[describe(saved)] = needsFinish
	}
	if !isCRD || r.options.DryRun {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	defer r.mapper.Reset()
	return crdready.Wait(waiting, r.cluster.Config, saved.GetName())
}

func put(ctx context.Context, resource dynamic.ResourceInterface, saved, existing *unstructured.Unstructured, mark bool) (err error) {
	object := saved.DeepCopy()
	object.SetUID("")
	object.SetOwnerReferences(nil)
	if mark {
		annotations := map[string]string{unfinished: "true"}
		maps.Copy(annotations, object.GetAnnotations())
		object.SetAnnotations(annotations)
	}
	// Strict, since a CRD that has changed would drop fields in silence.
	if existing == nil {
		_, err = resource.Create(ctx, object, metav1.CreateOptions{FieldManager: "crdkit", FieldValidation: metav1.FieldValidationStrict})
		return err
	}
	object.SetResourceVersion(existing.GetResourceVersion())
	_, err = resource.Update(ctx, object, metav1.UpdateOptions{FieldManager: "crdkit", FieldValidation: metav1.FieldValidationStrict})
	return err
}

func (r *restorer) finish(ctx context.Context, saved *unstructured.Unstructured) error {
	if !r.pending[describe(saved)] {
		return nil
	}
	owners, err := r.findOwners(ctx, saved)
	if err != nil || r.options.DryRun {
		return err
	}
	resource, err := r.resourceOf(saved)
	if err != nil {
		return err
	}
	options := metav1.UpdateOptions{FieldManager: "crdkit"}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := resource.Get(ctx, saved.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		// Without a subresource, the status came with the object.
		if status := saved.Object["status"]; status != nil && !reflect.DeepEqual(status, object.Object["status"]) {
			object.Object["status"] = status
			if updated, err := resource.UpdateStatus(ctx, object, options); err == nil {
				object = updated
			} else if !apierrors.IsNotFound(err) {
				return err
			}
		}
		object.SetOwnerReferences(owners)
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", unfinished)
		_, err = resource.Update(ctx, object, options)
		return err
	})
}
