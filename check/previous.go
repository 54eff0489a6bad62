package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/manifest"
)

// identity leaves out the namespace, which counts only for some kinds.
type identity struct {
	kind schema.GroupKind
	name string
}

// occurrence is one appearance of an identity, before or now.
type occurrence struct {
	namespace, relative string
	// content is kept only for the previous side.
	content map[string]any
}

// history pairs objects with their previous forms.
type history struct {
	namespace   string
	before, now map[identity][]occurrence
}

func (c *checker) readHistory(ctx context.Context) (*history, error) {
	h := &history{
		namespace: cmp.Or(c.options.Namespace, metav1.NamespaceDefault),
		before:    map[identity][]occurrence{},
		now:       map[identity][]occurrence{},
	}
	files, err := manifest.List(ctx, []string{c.options.Previous}, manifest.Options{Stdin: c.options.Stdin, Exclude: c.options.Exclude})
	if err != nil {
		return nil, fmt.Errorf("reading the previous manifests: %w", err)
	}
	err = manifest.Scan(ctx, files, "", func(object *manifest.Object) error {
		if object.Content == nil && len(object.Faults) > 0 {
			c.reviews = append(c.reviews, Review{Message: fmt.Sprintf("%s cannot be read, so nothing is judged as an update of it", placeOf(object))})
		} else if object.Content != nil && object.Name != "" {
			h.add(h.before, object, object.Content)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the previous manifests: %w", err)
	}
	if len(h.before) == 0 {
		c.reviews = append(c.reviews, Review{Message: c.options.Previous + " holds no objects, so all were judged as creates"})
	}
	return h, manifest.Scan(ctx, c.files, "", func(object *manifest.Object) error {
		h.add(h.now, object, nil)
		return nil
	})
}

func identityOf(object *manifest.Object) identity {
	return identity{kindOf(object).GroupKind(), object.Name}
}

func (h *history) add(side map[identity][]occurrence, object *manifest.Object, content map[string]any) {
	id := identityOf(object)
	side[id] = append(side[id], occurrence{cmp.Or(object.Namespace, h.namespace), object.File.Relative, content})
}

// pair returns a copy of an object's previous form, or nil if it has none.
// ambiguous is set if there are candidates and the path does not pick one.
func (h *history) pair(object *manifest.Object, namespaced bool) (previous map[string]any, ambiguous bool) {
	if h == nil {
		return nil, false
	}
	same := func(side map[identity][]occurrence) []occurrence {
		return slices.DeleteFunc(slices.Clone(side[identityOf(object)]), func(o occurrence) bool {
			return namespaced && o.namespace != cmp.Or(object.Namespace, h.namespace)
		})
	}
	before := same(h.before)
	if len(before) == 0 {
		return nil, false
	}
	if len(before) > 1 || len(same(h.now)) > 1 {
		before = slices.DeleteFunc(before, func(o occurrence) bool { return o.relative != object.File.Relative })
	}
	if len(before) != 1 {
		return nil, true
	}
	return runtime.DeepCopyJSON(before[0].content), false
}
