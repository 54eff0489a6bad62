package dryrun

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdkit/crdkit/internal/text/upstream"
)

// The server stops at an unknown or malformed field. This package removes the field
// and goes on, which can cause more errors: a required field is missing, or an
// immutable one has changed. This file tells those from independent errors.

// splitFollowOn takes the errors that only follow from a decoding error out of causes.
// Decoding errors that the request ignores are not reported, so they excuse nothing.
func (w *write) splitFollowOn(ctx context.Context, request Request, causes []Cause) (independent, followOn []Cause) {
	decodeErrors := slices.DeleteFunc(slices.Concat(w.decoded.unknown, w.decoded.malformed), func(m decodeError) bool { return w.ignores(m.Cause) })
	if len(decodeErrors) == 0 || len(causes) == 0 {
		return causes, nil
	}
	remaining, corrected := w.errorsAfterCorrection(ctx, request, decodeErrors)
	// emptyParents held nothing but an unknown or malformed field. Server-side apply may turn them into null.
	emptyParents, malformedAncestors, valueLost := sets.New[string](), sets.New[string](), false
	for _, m := range decodeErrors {
		if len(m.path) == 0 {
			continue
		}
		if parent, ok := valueAt(w.decoded.content, m.path[:len(m.path)-1]).(map[string]any); ok && len(parent) == 0 {
			emptyParents.Insert(dotted(join(m.path[:len(m.path)-1])))
		}
		if m.Rule != UnknownField && m.removed {
			valueLost = true
			for i := range len(m.path) - 1 {
				malformedAncestors.Insert(dotted(join(m.path[:i+1])))
			}
		}
	}
	for _, cause := range causes {
		field := dotted(cause.Field)
		switch {
		case corrected && !remaining.Has(identity(cause)),
			cause.Rule == WrongType && emptyParents.Has(field),
			malformedAncestors.Has(field),
			// These compare one part of the object with another, which may be the one that was lost.
			valueLost && (cause.Rule == Apply || cause.Rule == notFound && field != "metadata.namespace" || upstream.SelectorMismatch(cause.Message)):
			followOn = append(followOn, cause)
		default:
			independent = append(independent, cause)
		}
	}
	if len(independent) == 1 && independent[0].StopsRules() {
		return nil, append(followOn, independent...)
	}
	return independent, followOn
}

// errorsAfterCorrection judges what the author probably meant: a misspelt field gets its
// nearest name, and a malformed value its previous one. ok is false if there is no guess.
func (w *write) errorsAfterCorrection(ctx context.Context, request Request, decodeErrors []decodeError) (remaining sets.Set[Cause], ok bool) {
	content := runtime.DeepCopyJSON(w.decoded.content)
	for _, m := range decodeErrors {
		path, value := m.path, m.value
		if m.Rule == UnknownField && m.nearest != "" {
			path = append(slices.Clone(path[:len(path)-1]), step{key: m.nearest})
		} else if m.Rule != UnknownField && len(path) > 0 {
			value = valueAt(request.Previous, path)
		} else {
			continue
		}
		if value != nil && (m.Rule != UnknownField || valueAt(content, path) == nil) {
			setAt(content, path, runtime.DeepCopyJSONValue(value))
			ok = true
		}
	}
	if !ok {
		return nil, false
	}
	request.Content = content
	trial, err := w.newWrite(request)
	if err != nil {
		return nil, false
	}
	trial.send(ctx, request)
	causes, _ := trial.validationErrors(ctx)
	remaining = sets.New[Cause]()
	for _, cause := range causes {
		remaining.Insert(identity(cause))
	}
	return remaining, true
}

// identity leaves out the message where it can, since that may quote a corrected value.
func identity(cause Cause) Cause {
	if cause.Field == "" {
		return Cause{Rule: cause.Rule, Message: cause.Message}
	}
	return Cause{Rule: cause.Rule, Field: cause.Field}
}
