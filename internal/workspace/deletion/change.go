package deletion

import (
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// side is one of the two workspaces.
type side struct {
	*workspace.Workspace
	namespace string
	// clusters gives each a name that holds on the other side too.
	clusters map[string]string
	// declared holds each cluster by that name. It is true if a destination or a root names it, and false for a guess.
	declared map[string]bool
}

func newSide(w *workspace.Workspace, namespace string) *side {
	s := &side{Workspace: w, namespace: namespace, clusters: map[string]string{}, declared: map[string]bool{}}
	for _, a := range w.Apps {
		if s.clusters[a.Cluster] != "" {
			continue
		}
		root, name := rootOf(a), a.Cluster
		switch {
		case !filepath.IsAbs(a.Cluster):
			s.declared[name] = true
		case root.Declaration == nil:
			name = w.Relative(root.Anchor) + " " + root.Variant
			s.declared[name] = false
		default:
			name = path.Dir(w.Relative(root.Anchor))
			s.declared[name] = root.Folder == a.Cluster
		}
		s.clusters[a.Cluster] = name
	}
	return s
}

func (s *side) has(cluster string) bool {
	_, ok := s.declared[cluster]
	return ok
}

func (s *side) clusterOf(object *manifest.Object) string { return s.clusters[s.ClusterOf(object.File)] }

// isPartOf reports whether single files are being compared with a whole folder.
func (s *side) isPartOf(other *side) bool {
	isFound := func(f *manifest.File) bool { return !f.Named() && !f.IsRendered() }
	isNamed := func(f *manifest.File) bool { return f.Named() && f.Path != "-" }
	return slices.ContainsFunc(s.Files, isNamed) && !slices.ContainsFunc(s.Files, isFound) &&
		!slices.ContainsFunc(other.Files, isNamed) && len(other.Files) > 1
}

// change pairs the apps of two workspaces.
type change struct {
	before, now *side
	successor   map[*app.App]*app.App
	// incomplete are the apps that are not rendered in full now, and that may have gained objects.
	incomplete []*app.App
}

func newChange(before, now *workspace.Workspace, namespace string) *change {
	c := &change{before: newSide(before, namespace), now: newSide(now, namespace), successor: map[*app.App]*app.App{}}
	predecessor := map[*app.App]*app.App{}
	for _, inCluster := range []bool{true, false} { // a cluster's folder may have been renamed
		unpaired := map[appID][]*app.App{}
		for _, a := range now.Apps {
			if id := c.now.idOf(a, inCluster); predecessor[a] == nil {
				unpaired[id] = append(unpaired[id], a)
			}
		}
		for _, old := range before.Apps {
			if id := c.before.idOf(old, inCluster); c.successor[old] == nil && len(unpaired[id]) > 0 {
				a := unpaired[id][0]
				if !inCluster && c.now.has(c.before.clusters[old.Cluster]) {
					continue
				}
				c.successor[old], predecessor[a], unpaired[id] = a, old, unpaired[id][1:]
			}
		}
	}
	for _, a := range now.Apps {
		if old := predecessor[a]; a.Status != report.Rendered && (old == nil || old.Status != a.Status || len(old.Missing) < len(a.Missing) || !reflect.DeepEqual(specOf(old), specOf(a))) {
			c.incomplete = append(c.incomplete, a)
		}
	}
	return c
}

func specOf(a *app.App) any {
	if a.Declaration == nil {
		return nil
	}
	return a.Declaration.Load().Content["spec"]
}

type appID struct{ cluster, kind, name, variant string }

func (s *side) idOf(a *app.App, inCluster bool) appID {
	id := appID{kind: a.Kind, name: s.Relative(a.Anchor), variant: a.Variant}
	if a.Declaration != nil {
		id.name = a.Declaration.NamespacedName()
	}
	if inCluster {
		id.cluster = s.clusters[a.Cluster]
	}
	return id
}

// areDifferentClusters reports whether an old cluster is certainly not a new one.
func (c *change) areDifferentClusters(old, current string) bool {
	return old != current && c.now.declared[old] && c.now.declared[current]
}

// survives reports whether an object is still in its cluster, or has moved to a cluster that may be the same one.
// was and is hold all objects of its name.
func (c *change) survives(object *manifest.Object, was, is []*manifest.Object) bool {
	cluster := c.before.clusterOf(object)
	if slices.ContainsFunc(is, func(other *manifest.Object) bool { return c.now.clusterOf(other) == cluster && !other.IsCRDPatch() }) {
		return true
	}
	return slices.ContainsFunc(is, func(other *manifest.Object) bool {
		there := c.now.clusterOf(other)
		hadIt := slices.ContainsFunc(was, func(old *manifest.Object) bool { return c.before.clusterOf(old) == there })
		// A cluster that already had it is a different one, but a loose file may have been for that one too.
		return (!hadIt || cluster == workspace.Loose) && !other.IsCRDPatch() && !c.areDifferentClusters(cluster, there) && !c.isLeftBehind(other, c.before.AppOf(object.File))
	})
}

// isLeftBehind reports whether an object is only in files that its old app no longer uses, and that no other deployer has taken up.
func (c *change) isLeftBehind(object *manifest.Object, old *app.App) bool {
	if old == nil || old.Declaration == nil && c.successor[old] == nil {
		return false
	}
	file := object.File.Relative
	if a := c.now.AppOf(object.File); a != nil {
		root := rootOf(a)
		if root.Folder == root.Cluster {
			return false
		}
		file = c.now.Relative(root.Anchor)
	}
	for ; old != nil; old = old.Parent {
		if c.before.Uses(old, file) {
			return true
		}
	}
	return false
}

func rootOf(a *app.App) *app.App {
	for a.Parent != nil {
		a = a.Parent
	}
	return a
}

// isKept reports whether an object that is no longer in its app stays in the cluster.
func (c *change) isKept(object *manifest.Object) bool {
	old := c.before.AppOf(object.File)
	if current := c.successor[old]; current != nil {
		if current.Deployer == nil {
			current = old // it was not rendered
		}
		return current.Keeps(object, app.Pruning)
	}
	if old == nil || old.Declaration == nil {
		return old.Keeps(object, app.Deleting)
	}
	return old.Keeps(object, app.Deleting) || old.Parent != nil && c.isKept(old.Declaration.Load())
}

// whyUnknown says why an object that is not found may still be there, or is "".
func (c *change) whyUnknown(object *manifest.Object, old, current objects) string {
	cluster := c.before.clusterOf(object)
	own := c.before.AppOf(object.File)
	for own != nil && c.successor[own] == nil {
		own = own.Parent
	}
	if a := c.successor[own]; a != nil && a.Status != report.Rendered {
		return a.Name + " was not rendered in full"
	}
	for _, a := range c.incomplete {
		if !c.areDifferentClusters(cluster, c.now.clusters[a.Cluster]) {
			return a.Name + " was not rendered in full"
		}
	}
	for _, other := range current.nameless {
		wasNameless := slices.ContainsFunc(old.nameless, func(o *manifest.Object) bool {
			return o.File.Relative == other.File.Relative && o.NamespacedName() == other.NamespacedName()
		})
		if !wasNameless && !c.areDifferentClusters(cluster, c.now.clusterOf(other)) {
			return "the name of an object in " + other.File.Path + " is not known"
		}
	}
	return ""
}
