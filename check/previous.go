package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/deletion"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// identity is what makes two manifests the same object.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
	// relative narrows it down to one file, when it is set.
	relative string
}

// history pairs objects with their previous forms.
type history struct {
	before map[identity][]map[string]any
	now    map[identity]int
	// kept counts the previous forms that are still in the same file or app.
	kept map[identity]int
	// deletions are the entries of the objects that are gone, and take others with them.
	deletions []Object
}

// openWithPrevious is open, and reads the previous side too. It does both again if they turn out to need apps that they postponed.
func (r *run) openWithPrevious(ctx context.Context, paths []string, given workspace.Skimmed) error {
	previous, err := workspace.FindPrevious(ctx, r.options.Previous, paths, r.files)
	if err != nil {
		return fmt.Errorf("reading the previous manifests: %w", err)
	}
	defer previous.Close()
	if r.options.Changed {
		r.reading.Postpone = previous.Postponement(r.files)
	}
	for again := true; again; again = r.reading.Postpone.Widen() {
		if err := r.open(ctx, paths, given); err != nil {
			return err
		}
		if err := r.compareWith(ctx, previous); err != nil {
			return fmt.Errorf("reading the previous manifests: %w", err)
		}
	}
	return nil
}

func (r *run) compareWith(ctx context.Context, previous *workspace.Previous) error {
	before, err := previous.Open(ctx, r.reading)
	if err != nil {
		return err
	}
	if err := r.references.SetPrevious(ctx, before); err != nil {
		return err
	}
	if r.previous, err = r.readHistory(ctx, before); err != nil || !r.options.Changed {
		return err
	}
	return r.keepOnlyChanged(ctx, previous, before)
}

func (r *run) readHistory(ctx context.Context, before *workspace.Workspace) (_ *history, err error) {
	h := &history{before: map[identity][]map[string]any{}, now: map[identity]int{}, kept: map[identity]int{}}
	unreadable := func(where string) {
		r.runReviews = append(r.runReviews, Review{Message: where + " cannot be read in the previous version, so its objects were judged as creates"})
	}
	for _, a := range before.Apps {
		if found, failed := a.FirstError(); failed {
			unreadable(fmt.Sprintf("%s:%d", found.File, found.Line))
		}
	}
	err = manifest.ScanShared(ctx, manifest.Documents(before.Files), func(object *manifest.Object) error {
		if a := before.AppOf(object.File); a != nil && a.Deployer != nil { // it changes the content
			object = new(*object)
			object.Content = runtime.DeepCopyJSON(object.Content)
		}
		switch {
		case object.Unreadable || object.Content == nil && len(object.Findings) > 0:
			unreadable(object.Position().String())
		case object.Content != nil && object.Name != "" && (r.options.NoBuild || before.AppOf(object.File).Prepare(object).Skip == ""):
			for _, id := range r.identities(before, object) {
				h.before[id] = append(h.before[id], object.Content)
				id.relative = object.File.Relative
				h.before[id] = append(h.before[id], object.Content)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !r.options.NoBuild {
		var reviews []Review
		if h.deletions, reviews, err = deletion.Find(ctx, before, r.workspace, r.options.Namespace); err != nil {
			return nil, err
		}
		r.runReviews = append(r.runReviews, reviews...)
	}
	if len(h.before) == 0 && !slices.ContainsFunc(before.Apps, isPostponed) {
		r.runReviews = append(r.runReviews, Review{Message: r.options.Previous + " holds no objects, so all were judged as creates"})
	}
	return h, manifest.ScanShared(ctx, manifest.Documents(r.workspace.Files), func(object *manifest.Object) error {
		for _, id := range r.identities(r.workspace, object) {
			h.now[id]++
			if inFile := (identity{id.kind, id.namespace, id.name, object.File.Relative}); len(h.before[inFile]) > 0 {
				h.kept[id]++
			}
		}
		return nil
	})
}

// identities has one for each scope, which is not known until the kind is looked up.
func (r *run) identities(w *workspace.Workspace, object *manifest.Object) []identity {
	namespace := r.namespaceOf(w.AppOf(object.File))
	return []identity{identityOf(object, namespace, true), identityOf(object, namespace, false)}
}

// namespaceOf is where the objects of an app, which is nil for loose files, go if they name no namespace.
func (r *run) namespaceOf(a *app.App) string {
	if a != nil && a.Namespace != "" {
		return a.Namespace
	}
	return cmp.Or(r.options.Namespace, metav1.NamespaceDefault)
}

func identityOf(object *manifest.Object, defaultNamespace string, namespaced bool) identity {
	id := identity{kind: object.GroupVersionKind().GroupKind(), name: object.Name}
	if namespaced {
		id.namespace = cmp.Or(object.Namespace, defaultNamespace)
	}
	return id
}

// find returns an object's previous form, which is shared, or nil if it has none.
// ambiguous is set if there are candidates and the path does not pick one.
func (h *history) find(object *manifest.Object, defaultNamespace string, namespaced bool) (previous map[string]any, ambiguous bool) {
	if h == nil {
		return nil, false
	}
	id := identityOf(object, defaultNamespace, namespaced)
	if len(h.before[id]) == 0 {
		return nil, false
	}
	allKept := h.kept[id] == len(h.before[id])
	if len(h.before[id]) > 1 || h.now[id] > 1 {
		id.relative = object.File.Relative
	}
	if len(h.before[id]) != 1 {
		// A new overlay or set of values repeats the names of the others, and replaces none of their objects.
		return nil, len(h.before[id]) > 0 || !allKept || !object.File.IsRendered()
	}
	return h.before[id][0], false
}
