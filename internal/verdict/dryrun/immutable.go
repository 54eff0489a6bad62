package dryrun

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/text/upstream"
)

const (
	maxChangesInHint = 3
	maxValueInHint   = 160
	// maxTrialUpdates bounds the work for all hints of one object.
	maxTrialUpdates = 40
)

// explainImmutable names the fields that changed in the hint of each immutable-field
// error. The server often names only an ancestor, such as a Job's whole template.
func (w *write) explainImmutable(ctx context.Context, causes []Cause) {
	if w.live == nil || w.object == nil || !slices.ContainsFunc(causes, isImmutable) {
		return
	}
	before, beforeErr := w.toContent(w.live)
	after, afterErr := w.toContent(w.object)
	if beforeErr != nil || afterErr != nil {
		return
	}
	// The server writes these itself.
	for _, content := range []map[string]any{before, after} {
		metadata, _ := content["metadata"].(map[string]any)
		delete(metadata, "managedFields")
		delete(metadata, "generation")
	}
	d := differ{write: w, before: before, after: after}
	for i, cause := range causes {
		if !isImmutable(cause) {
			continue
		}
		// The field may be one that was added, or one that only the server's internal type has.
		path, fields, name := splitParent(before, cause.Field)
		if field := append(slices.Clip(path), step{key: name}); fields != nil && d.changed(field) {
			path = field
		}
		changes := d.changes(ctx, cause, path)
		if len(changes) > maxChangesInHint {
			changes = append(changes[:maxChangesInHint], "and more")
		}
		causes[i].Hint = strings.Join(changes, "; ")
	}
}

func isImmutable(cause Cause) bool {
	return cause.Hint == "" && cause.Rule != Policy && upstream.Immutable(cause.Message)
}

// differ compares the live object with the updated one.
type differ struct {
	*write
	before, after map[string]any
	trials        int
}

func (d *differ) changed(path []step) bool {
	return !reflect.DeepEqual(valueAt(d.before, path), valueAt(d.after, path))
}

// changes describes the first few changes at or under a path that lead to an error.
func (d *differ) changes(ctx context.Context, cause Cause, path []step) (found []string) {
	before, after := valueAt(d.before, path), valueAt(d.after, path)
	if reflect.TypeOf(before) != reflect.TypeOf(after) || emptied(before) == nil {
		return []string{d.describe(path, before, after)}
	}
	steps := map[step]bool{}
	for _, value := range []any{before, after} {
		for next := range children(value) {
			steps[next] = true
		}
	}
	var changed [][]step
	for _, next := range slices.SortedFunc(maps.Keys(steps), step.compare) {
		if child := append(slices.Clip(path), next); d.changed(child) {
			changed = append(changed, child)
		}
	}
	// Some of them may be allowed, as a Pod's image is.
	if _, isMap := before.(map[string]any); isMap && len(changed) > 1 {
		if refused := slices.DeleteFunc(slices.Clone(changed), func(child []step) bool { return d.allowedAlone(ctx, cause, child) }); len(refused) > 0 {
			changed = refused
		}
	}
	for _, child := range changed {
		if found = append(found, d.changes(ctx, cause, child)...); len(found) > maxChangesInHint {
			break
		}
	}
	return found
}

// allowedAlone says whether an update of only one field avoids an error.
func (d *differ) allowedAlone(ctx context.Context, cause Cause, path []step) bool {
	if d.trials++; d.trials > maxTrialUpdates {
		return false
	}
	content := runtime.DeepCopyJSON(d.before)
	setAt(content, path, runtime.DeepCopyJSONValue(valueAt(d.after, path)))
	trial := &write{Resource: d.Resource, plugins: d.plugins, caller: d.caller, name: d.name, namespace: d.namespace, live: d.live, validated: true}
	trial.update(ctx, func(runtime.Object) (runtime.Object, error) {
		object, _, err := d.codec.decode(content)
		return object, err
	})
	return !slices.ContainsFunc(trial.causes, func(c Cause) bool { return c.Field == cause.Field && isImmutable(c) })
}

func (d *differ) describe(path []step, before, after any) string {
	from, fromOK := shortValue(before)
	to, toOK := shortValue(after)
	switch {
	case fromOK && toOK && !inSecretData(d.before, path) && !inSecretData(d.after, path):
		return fmt.Sprintf("%s changed from %s to %s", join(path), from, to)
	case before == nil:
		return join(path) + " was added"
	case after == nil:
		return join(path) + " was removed"
	}
	return join(path) + " changed"
}

// shortValue never cuts a value short: the report could not recognise part of a secret.
func shortValue(value any) (text string, ok bool) {
	switch value := value.(type) {
	case nil:
		return "unset", true
	case string:
		return strconv.Quote(value), len(value) <= maxValueInHint
	}
	if emptied(value) != nil {
		return "", false
	}
	return fmt.Sprint(value), true
}

// inSecretData also finds a Secret within another object. A Secret's metadata counts,
// since the last-applied annotation repeats its data.
func inSecretData(content map[string]any, path []step) bool {
	for i, next := range path {
		if parent, _ := valueAt(content, path[:i]).(map[string]any); parent["kind"] == "Secret" && next.key != "type" && next.key != "immutable" {
			return true
		}
	}
	return false
}
