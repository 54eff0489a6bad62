package dryrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/registry/rest"
)

// restore sets the live object to what the server made of the previous
// manifest. One that today's rules refuse still counts as stored, since that is
// what ratcheting is for; one that does not even decode never was.
func (w *write) restore(ctx context.Context, request Request) {
	if _, ok := w.storage.(rest.Updater); !ok {
		return
	}
	request.Previous["apiVersion"] = w.kind.GroupVersion().String()
	unstructured.RemoveNestedField(request.Previous, "metadata", "resourceVersion")
	w.previous = NeverStored
	d := w.decode(runtime.DeepCopyJSON(request.Previous))
	if len(d.malformed) > 0 {
		return
	}
	earlier := &write{Resource: w.Resource, admission: w.admission, name: w.name, namespace: w.namespace, validated: true}
	if request.ServerSide {
		earlier.apply(ctx, runtime.DeepCopyJSON(request.Previous))
	}
	if earlier.object == nil {
		earlier.create(ctx, d.object)
	}
	stored, err := w.encode(earlier.object)
	if err != nil {
		return
	}
	live, err := w.decodeJSON(stored)
	if err != nil {
		return
	}
	if metadata, err := meta.Accessor(live); err == nil {
		metadata.SetResourceVersion("1")
		// An exported manifest carries the UID that the live object has.
		if uid := (&unstructured.Unstructured{Object: request.Content}).GetUID(); uid != "" {
			metadata.SetUID(uid)
		}
		settle(live)
		w.live, w.previous = live, Accepted
		if slices.ContainsFunc(w.counted(earlier.causes), func(c Cause) bool { return !c.StopsRules() }) {
			w.previous = Ratcheted
		}
	}
}

// change updates the live object, or drops it if it turns out to be one that
// was never stored.
func (w *write) change(ctx context.Context, request Request) {
	warnings := len(w.warnings)
	if request.ServerSide {
		w.apply(ctx, runtime.DeepCopyJSON(request.Content))
	} else {
		w.patch(ctx, request.Previous, runtime.DeepCopyJSON(request.Content))
	}
	if w.previous != Ratcheted || w.validated {
		return
	}
	// A CRD may have been looser once. Built-in rules hardly change, so there the
	// mending of a refused manifest must not count as a change of what is immutable.
	if builtIn := w.rules == nil; builtIn || w.object == nil {
		w.live, w.object, w.causes, w.previous = nil, nil, nil, NeverStored
		w.warned.Delete(w.warnings[warnings:]...)
		w.warnings = w.warnings[:warnings]
	}
}

// patch updates the live object as client-side kubectl apply does.
func (w *write) patch(ctx context.Context, previous, wanted map[string]any) {
	// kubectl fills in the namespace on both sides, and so never patches it.
	for _, manifest := range []map[string]any{previous, wanted} {
		unstructured.RemoveNestedField(manifest, "metadata", "namespace")
	}
	w.update(ctx, func(live runtime.Object) (runtime.Object, error) {
		previousJSON, previousErr := json.Marshal(previous)
		wantedJSON, wantedErr := json.Marshal(wanted)
		liveJSON, liveErr := w.encode(live)
		if err := errors.Join(previousErr, wantedErr, liveErr); err != nil {
			return nil, err
		}
		merged, err := w.codec.merge(previousJSON, wantedJSON, liveJSON)
		if err != nil {
			return nil, applyError{error: err}
		}
		return w.decodeJSON(merged)
	})
}

// apply creates or updates the object by server-side apply.
func (w *write) apply(ctx context.Context, wanted map[string]any) {
	if w.name == "" {
		w.causes = append(w.causes, Cause{
			Rule: Apply, Field: "metadata.name", Message: "resource name may not be empty",
			Hint: "server-side apply cannot use generateName",
		})
		return
	}
	w.update(ctx, func(live runtime.Object) (runtime.Object, error) {
		manager, err := w.fieldManager()
		if err != nil {
			return nil, err
		}
		if w.live == nil {
			if live, err = w.interfaces.GetObjectCreater().New(w.kind); err != nil {
				return nil, err
			}
		}
		manifest := &unstructured.Unstructured{Object: wanted}
		merged, err := manager.Apply(live, manifest, fieldManagerName, true)
		switch {
		case apierrors.IsBadRequest(err) && manifest.GetManagedFields() != nil:
			return nil, applyError{err, "metadata.managedFields"}
		case err != nil:
			return nil, applyError{error: err}
		case w.live == nil && manifest.GetUID() != "":
			mismatch := fmt.Errorf("uid mismatch: the provided object specified uid %s, and no existing object was found", manifest.GetUID())
			return nil, applyError{apierrors.NewConflict(w.resource.GroupResource(), w.name, mismatch), "metadata.uid"}
		}
		return merged, nil
	})
}

// update takes the steps of upstream's patch handler around a merge.
func (w *write) update(ctx context.Context, merge func(live runtime.Object) (runtime.Object, error)) {
	updater, ok := w.storage.(rest.Updater)
	if !ok {
		w.refuse(apierrors.NewMethodNotSupported(w.resource.GroupResource(), "patch"))
		return
	}
	w.checkNamespace()
	change := rest.DefaultUpdatedObjectInfo(nil, func(ctx context.Context, _, live runtime.Object) (runtime.Object, error) {
		merged, err := merge(live)
		if err != nil {
			return nil, err
		}
		metadata, err := meta.Accessor(merged)
		if err != nil {
			return nil, err
		}
		return merged, w.mutate(ctx, merged, metadata)
	})
	validateUpdate := func(ctx context.Context, object, _ runtime.Object) error { return w.validate(ctx, object) }
	_, _, err := updater.Update(w.context(ctx, "patch"), w.name, change, w.validate, validateUpdate, true, &metav1.UpdateOptions{DryRun: dryRun})
	w.refuse(err)
}

func (r *Resource) encode(object runtime.Object) ([]byte, error) {
	if object == nil {
		return nil, errors.New("no object")
	}
	external, err := r.codec.external(object)
	if err != nil {
		return nil, err
	}
	return json.Marshal(external)
}

func (r *Resource) decodeJSON(encoded []byte) (runtime.Object, error) {
	var content map[string]any
	if err := json.Unmarshal(encoded, &content); err != nil {
		return nil, err
	}
	object, _, err := r.codec.decode(content)
	return object, err
}
