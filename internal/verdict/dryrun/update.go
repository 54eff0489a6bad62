package dryrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/crdkit/crdkit/internal/text/upstream"
)

// updateLive updates the live object. It forgets that object and the update's
// outcome if the request turns out to be a create.
func (w *write) updateLive(ctx context.Context, request Request, annotations map[string]string) {
	warnings := len(w.warnings)
	if request.ServerSide {
		w.apply(ctx, runtime.DeepCopyJSON(request.Content))
	} else {
		w.patch(ctx, request.Previous, request.Content, annotations)
	}
	switch builtIn := w.rules == nil; {
	case w.previous == Ratcheted && !w.validated && (builtIn || w.object == nil):
		// A CRD may have been looser once, but built-in validation hardly changes. So
		// fixing a refused built-in manifest must not count as changing an immutable field.
		w.previous = NeverStored
	case request.Force && fluxRecreates(w.firstErr):
		w.previous = Accepted
	default:
		return
	}
	w.live, w.previousEndpoint, w.object, w.causes, w.firstErr, w.validated = nil, nil, nil, nil, nil, false
	w.warned.Delete(w.warnings[warnings:]...)
	w.warnings = w.warnings[:warnings]
}

// warnOfOverflows turns the errors on integers that are too large into warnings. After
// a merge the server does not refuse them, as it does in a create: it drops their high bits.
func (w *write) warnOfOverflows() {
	w.decoded.malformed = slices.DeleteFunc(w.decoded.malformed, func(m decodeError) bool {
		if m.overflows {
			m.Hint = fmt.Sprintf("the number overflows, and the server silently stores %v", valueAt(w.decoded.content, m.path))
			w.warn(m.Cause)
		}
		return m.overflows
	})
}

// fluxRecreates follows IsImmutableError of github.com/fluxcd/pkg/ssa, which takes
// any invalid update for a change of an immutable field.
func fluxRecreates(err error) bool {
	return err != nil && (apierrors.IsConflict(err) || apierrors.IsInvalid(err) || upstream.ImmutableForFlux(err.Error()))
}

// patch updates the live object as client-side kubectl apply does. annotations,
// if set, replace those of the wanted manifest.
func (w *write) patch(ctx context.Context, previous, wanted map[string]any, annotations map[string]string) {
	previous, wanted = runtime.DeepCopyJSON(previous), runtime.DeepCopyJSON(wanted)
	// kubectl fills in the namespace on both sides, and so never patches it.
	for _, manifest := range []map[string]any{previous, wanted} {
		unstructured.RemoveNestedField(manifest, "metadata", "namespace")
		unstructured.RemoveNestedField(manifest, "metadata", "resourceVersion")
	}
	if annotations != nil {
		(&unstructured.Unstructured{Object: wanted}).SetAnnotations(annotations)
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
		var content map[string]any
		if err := json.Unmarshal(merged, &content); err != nil {
			return nil, err
		}
		object, _, err := w.codec.decode(content)
		return object, err
	})
	for i, cause := range w.causes {
		if cause.Field == "metadata.annotations" && cause.Rule == tooLong && validation.ValidateAnnotationsSize(annotations) != nil {
			w.causes[i].Hint = lastAppliedHint
		}
	}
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

func (e *endpoint) encode(object runtime.Object) ([]byte, error) {
	if object == nil {
		return nil, errors.New("no object")
	}
	external, err := e.codec.external(object)
	if err != nil {
		return nil, err
	}
	return json.Marshal(external)
}

// toContent returns a copy of an object, as a client would read it back.
func (e *endpoint) toContent(object runtime.Object) (content map[string]any, err error) {
	encoded, err := e.encode(object)
	if err == nil {
		err = json.Unmarshal(encoded, &content)
	}
	return content, err
}
