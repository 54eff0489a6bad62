package deletion

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// describe gives each object's entry, with the objects that go with it as far as the previous files have them.
func (c *change) describe(ctx context.Context, gone []*manifest.Object) (entries []report.Object, err error) {
	held, err := c.before.heldBy(ctx, gone)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, object := range gone {
		var message string
		switch object.Kind {
		case crdKind.Kind:
			message = fmt.Sprintf("it is gone, and deleting %s deletes every %s in the cluster", object.Name, cmp.Or(object.Defines().Kind, "object of its kind"))
		case namespaceKind.Kind:
			message = fmt.Sprintf("it is gone, and deleting %s deletes all that is in it", object.Name)
		default:
			message = fmt.Sprintf("it is gone, and deleting %s deletes its volume's data, unless the volume's reclaim policy is Retain", object.Name)
		}
		if names := slices.Sorted(maps.Keys(held[object])); len(names) > 0 {
			message += ", such as " + report.FirstFew(names, 3)
		}
		a, entry := c.before.AppOf(object.File), object.Report()
		finding := report.Finding{Severity: report.Warning, Rule: Rule, Message: message, Hint: a.HowToKeep()}.At(object.Locate("metadata.name"))
		for _, secrets := range c.before.SecretsIn(object) {
			finding = secrets.HideIn(finding, report.WordLength)
		}
		entry.Status, entry.Reason, entry.Findings = report.Skipped, "it is only in the previous manifests", []report.Finding{finding}
		// A chart's sets of values are one app tried in several ways.
		if id := fmt.Sprint(entry.File, finding.File, finding.Line, c.before.nameOf(object)); a == nil || !a.Fallback || !seen[id] {
			seen[id], entries = true, append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b report.Object) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return entries, nil
}

// heldBy names the objects of each CRD and Namespace, within its cluster.
func (s *side) heldBy(ctx context.Context, gone []*manifest.Object) (map[*manifest.Object]map[string]bool, error) {
	held, byKind, byNamespace := map[*manifest.Object]map[string]bool{}, map[string][]*manifest.Object{}, map[string][]*manifest.Object{}
	for _, object := range gone {
		switch held[object] = map[string]bool{}; object.Kind {
		case crdKind.Kind:
			byKind[object.Defines().String()] = append(byKind[object.Defines().String()], object)
		case namespaceKind.Kind:
			byNamespace[object.Name] = append(byNamespace[object.Name], object)
		}
	}
	if len(byKind)+len(byNamespace) == 0 {
		return held, nil
	}
	return held, s.Scan(ctx, func(object *manifest.Object) error {
		if object.Content == nil || object.Name == "" {
			return nil
		}
		cluster := s.clusterOf(object)
		add := func(holders []*manifest.Object, name string) {
			for _, holder := range holders {
				if own := s.clusterOf(holder); own == cluster || own == workspace.Loose || cluster == workspace.Loose {
					held[holder][name] = true
				}
			}
		}
		add(byKind[object.GroupVersionKind().GroupKind().String()], object.NamespacedName())
		// An object with no namespace of its own may be of a kind that has none.
		if object.Kind == claimKind.Kind {
			add(byNamespace[s.namespaceOf(object)], object.Kind+" "+object.Name)
		} else {
			add(byNamespace[object.Namespace], object.Kind+" "+object.Name)
		}
		return nil
	})
}
