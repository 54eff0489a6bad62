package check

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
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
	namespace string
	before    map[identity][]map[string]any
	now       map[identity]int
}

func (c *checker) readHistory(ctx context.Context, paths []string) (*history, error) {
	h := &history{
		namespace: cmp.Or(c.options.Namespace, metav1.NamespaceDefault),
		before:    map[identity][]map[string]any{},
		now:       map[identity]int{},
	}
	from, done, err := c.previousSide(ctx, paths)
	if err != nil {
		return nil, err
	}
	defer done()
	tree, err := c.read(ctx, from)
	if err != nil {
		return nil, err
	}
	err = manifest.Scan(ctx, tree.Files, "", func(object *manifest.Object) error {
		build := tree.Build(object.File)
		if object.Content == nil && len(object.Faults) > 0 || build != nil && build.Failure != nil {
			where := placeOf(object).String()
			if from.root != "" {
				where = c.options.Previous + ":" + strings.TrimPrefix(where, filepath.ToSlash(from.root)+"/")
			}
			c.reviews = append(c.reviews, Review{Message: where + " cannot be read, so nothing is judged as an update of it"})
		} else if object.Content != nil && object.Name != "" {
			for _, id := range h.identities(object) {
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
	if len(h.before) == 0 {
		c.reviews = append(c.reviews, Review{Message: c.options.Previous + " holds no objects, so all were judged as creates"})
	}
	return h, manifest.Scan(ctx, c.tree.Files, "", func(object *manifest.Object) error {
		for _, id := range h.identities(object) {
			h.now[id]++
		}
		return nil
	})
}

// identities has one for each scope, which is not known until the kind is looked up.
func (h *history) identities(object *manifest.Object) []identity {
	return []identity{h.identity(object, true), h.identity(object, false)}
}

func (h *history) identity(object *manifest.Object, namespaced bool) identity {
	id := identity{kind: object.GroupVersionKind().GroupKind(), name: object.Name}
	if namespaced {
		id.namespace = cmp.Or(object.Namespace, h.namespace)
	}
	return id
}

// pair returns a copy of an object's previous form, or nil if it has none.
// ambiguous is set if there are candidates and the path does not pick one.
func (h *history) pair(object *manifest.Object, namespaced bool) (previous map[string]any, ambiguous bool) {
	if h == nil {
		return nil, false
	}
	id := h.identity(object, namespaced)
	if len(h.before[id]) == 0 {
		return nil, false
	}
	if len(h.before[id]) > 1 || h.now[id] > 1 {
		id.relative = object.File.Relative
	}
	if len(h.before[id]) != 1 {
		return nil, true
	}
	return runtime.DeepCopyJSON(h.before[id][0]), false
}

// previousSide resolves Options.Previous. The caller calls done once it has read it.
func (c *checker) previousSide(ctx context.Context, paths []string) (_ side, done func(), err error) {
	revision, inGit := strings.CutPrefix(c.options.Previous, "git:")
	if !inGit {
		return side{paths: []string{c.options.Previous}, exclude: c.options.Exclude}, func() {}, nil
	}
	if before, within, ok := strings.Cut(revision, ":"); ok {
		revision, paths = before, []string{within}
	}
	if slices.Contains(paths, "-") {
		return side{}, nil, fmt.Errorf("standard input has no past in git: write git:%s:PATH", revision)
	}
	snapshot, err := git.Checkout(ctx, revision)
	if err != nil {
		return side{}, nil, err
	}
	done = func() { _ = snapshot.Remove() }
	then := side{root: snapshot.Root, exclude: slices.Clone(c.options.Exclude)}
	for _, now := range paths {
		there, err := snapshot.Path(now)
		if err != nil {
			done()
			return side{}, nil, err
		}
		if _, err := os.Stat(there); err == nil { // else it is new, and so are its objects
			then.paths = append(then.paths, there)
		}
	}
	for _, glob := range c.options.Exclude {
		if there, err := snapshot.Path(glob); err == nil {
			then.exclude = append(then.exclude, filepath.ToSlash(there))
		}
	}
	return then, done, nil
}
