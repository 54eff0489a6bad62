// Package deletion finds the deletions that take more with them: those of CRDs, Namespaces and claims.
package deletion

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Rule is that of the findings.
const Rule = "destructive-deletion"

var (
	crdKind       = manifest.CRDKind.GroupKind()
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	claimKind     = schema.GroupKind{Kind: "PersistentVolumeClaim"}
)

// undeletableNamespaces are those that the server refuses to delete.
var undeletableNamespaces = []string{"default", "kube-system", "kube-public"}

// Find returns an entry for each such object that before has and now would delete, at its old position. A review names
// those that may be in a part that was not rendered. namespace is that of objects with none, and before must still be open.
func Find(ctx context.Context, before, now *workspace.Workspace, namespace string) ([]report.Object, []report.Review, error) {
	c := newChange(before, now, cmp.Or(namespace, "default"))
	if c.now.isPartOf(c.before) {
		return nil, nil, nil
	}
	var gone []*manifest.Object
	var reviews []report.Review
	for _, kind := range []schema.GroupKind{crdKind, namespaceKind, claimKind} {
		old, err := c.before.index(ctx, kind)
		if err != nil {
			return nil, nil, err
		} else if len(old.all) == 0 {
			continue
		}
		current, err := c.now.index(ctx, kind)
		if err != nil {
			return nil, nil, err
		}
		var unknown []string
		var cause string
		for _, object := range old.all {
			name := c.before.nameOf(object)
			if !isApplied(object) || c.survives(object, old.byName[name], current.byName[name]) || c.isKept(object) {
				continue
			}
			if why := c.whyUnknown(object, old, current); why == "" {
				gone = append(gone, object)
			} else if cause = cmp.Or(cause, why); !slices.Contains(unknown, name) {
				unknown = append(unknown, name)
			}
		}
		if len(unknown) > 0 {
			reviews = append(reviews, report.Review{Message: fmt.Sprintf("cannot tell whether %s %s would be deleted, since %s", kind.Kind, report.FirstFew(unknown, 3), cause)})
		}
	}
	entries, err := c.describe(ctx, gone)
	return entries, reviews, err
}

// isApplied leaves out what no cluster can have, or lose, under the name that it has here.
func isApplied(object *manifest.Object) bool {
	return object.Content != nil && hasName(object) && !object.IsCRDPatch() && (object.Kind != namespaceKind.Kind || !slices.Contains(undeletableNamespaces, object.Name))
}

func hasName(object *manifest.Object) bool {
	return object.Kind != "" && object.Name != "" && !strings.Contains(object.NamespacedName(), "{")
}

// objects are those of one kind on one side.
type objects struct {
	all    []*manifest.Object
	byName map[string][]*manifest.Object
	// nameless are too broken to have a name, or have a variable in it.
	nameless []*manifest.Object
}

func (s *side) index(ctx context.Context, kind schema.GroupKind) (objects, error) {
	all, err := s.Indexed(ctx, kind.Kind)
	found := objects{byName: map[string][]*manifest.Object{}}
	for _, object := range all {
		if object.ParsedCleanly() && object.GroupVersionKind().GroupKind() != kind {
			continue
		}
		if found.all = append(found.all, object); !hasName(object) || object.Content == nil {
			found.nameless = append(found.nameless, object)
		}
		found.byName[s.nameOf(object)] = append(found.byName[s.nameOf(object)], object)
	}
	return found, err
}

func (s *side) nameOf(object *manifest.Object) string {
	if object.Kind == claimKind.Kind {
		return s.namespaceOf(object) + "/" + object.Name
	}
	return object.Name
}

func (s *side) namespaceOf(object *manifest.Object) string {
	if a := s.AppOf(object.File); a != nil {
		return cmp.Or(object.Namespace, a.Namespace, s.namespace)
	}
	return cmp.Or(object.Namespace, s.namespace)
}
