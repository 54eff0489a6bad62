package check

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func isPostponed(a *app.App) bool { return a.Postponed }

// findNeededApps asks for the postponed apps that the change may break, or that the verdict
// on a changed file depends on. unchanged maps each file that is not judged to the previous side's.
func (c change) findNeededApps(ctx context.Context, unchanged map[*manifest.File]*manifest.File) error {
	postponement := c.reading.Postpone
	if postponement == nil {
		return nil
	}
	kept := map[*manifest.File]bool{}
	for _, old := range unchanged {
		kept[old] = true
	}
	replaced := c.before.Only(func(file *manifest.File) bool { return !kept[file] })
	// Each top-level app is a cluster of its own, but CRDs and loose objects count in all.
	isLoose := func(file *manifest.File) bool { return !file.IsRendered() && file.HoldsObjects() }
	apps := slices.Concat(c.judged.Apps, replaced.Apps)
	if c.current.allCRDs != c.old.allCRDs || len(c.previous.deletions) > 0 || slices.ContainsFunc(apps, isPostponed) ||
		slices.ContainsFunc(slices.Concat(c.judged.Files, replaced.Files), isLoose) {
		postponement.NeedAll()
		return nil
	}
	c.needUsersOfPatches(apps)
	if c.options.Policies { // a policy's parameters may be of any kind
		postponement.NeedCRDs("")
	}
	return manifest.ScanShared(ctx, manifest.Documents(c.judged.Files), func(object *manifest.Object) error {
		if object.Skip == "" && object.Kind != "" {
			c.needCRDsOf(ctx, object)
			c.needPreviousOwnersOf(object)
		}
		return nil
	})
}

// needUsersOfPatches asks for the other apps that use a patch which matches nothing in the changed ones.
// Whether that is a warning, and in which app, depends on all of them.
func (c change) needUsersOfPatches(apps []*app.App) {
	type entry struct {
		file string
		line int
	}
	entryOf := func(patch app.Patch) entry { return entry{patch.File, patch.Written().Position().Line} }
	used := map[entry]bool{}
	for _, a := range c.judged.Apps {
		for _, patch := range a.Patches {
			used[entryOf(patch)] = used[entryOf(patch)] || patch.Unused == "" || a.Status != report.Rendered
		}
	}
	for _, a := range apps {
		for _, patch := range a.Patches {
			if (patch.InComponent || patch.Unused != "") && !used[entryOf(patch)] {
				c.reading.Postpone.NeedReaders(patch.File)
			}
		}
	}
}

// needCRDsOf asks for the apps that may have the CRD of an object.
func (c change) needCRDsOf(ctx context.Context, object *manifest.Object) {
	if !c.clusterOf(object.File).server.ServesAlone(ctx, object.APIVersion, object.Kind) {
		c.reading.Postpone.NeedCRDs(object.GroupVersionKind().Group)
	}
}

// needPreviousOwnersOf asks for the apps that may have had an object which is new in its own app, since it would be an update of theirs.
func (c change) needPreviousOwnersOf(object *manifest.Object) {
	id := identityOf(object, "", false)
	id.relative = object.File.Relative
	// A generator renames these at each change. Another app can have one only by naming its namespace.
	switch isGenerated := id.kind.Group == "" && (object.Kind == "ConfigMap" || object.Kind == "Secret"); {
	case object.Name == "":
	case slices.ContainsFunc(c.previous.before[id], func(old map[string]any) bool { return namespaceIn(old) == object.Namespace }):
	case isGenerated && object.Namespace != "" && object.Namespace != c.namespaceOf(nil):
		c.reading.Postpone.NeedMentions(object.Namespace)
	default:
		c.reading.Postpone.NeedAll()
	}
}

func namespaceIn(content map[string]any) string {
	return (&unstructured.Unstructured{Object: content}).GetNamespace()
}
