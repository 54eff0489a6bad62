package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// change compares the two sides, to find the unchanged files that are affected by the changed ones.
type change struct {
	*run
	before *workspace.Workspace
	// old and current are the dependencies on each side.
	old, current *dependencies
}

// keepOnlyChanged narrows the check down to what a change affects.
func (r *run) keepOnlyChanged(ctx context.Context, previous *workspace.Previous, before *workspace.Workspace) error {
	if previous.InGit() && !bytes.Equal(configText(files.OrDisk(r.files)), configText(previous.Files)) {
		r.runReviews = append(r.runReviews, Review{Message: config.FileName + " has changed, so everything was checked in spite of --changed"})
		r.reading.Postpone.NeedAll()
		return nil
	}
	unchanged, err := r.workspace.Unchanged(ctx, before)
	if err != nil {
		return err
	}
	c := change{run: r, before: before}
	kinds := slices.Collect(maps.Keys(r.clusters.objects))
	if c.current, err = r.dependenciesOf(ctx, r.workspace, r.files, kinds); err != nil {
		return err
	}
	if c.old, err = r.dependenciesOf(ctx, before, previous.Files, kinds); err != nil {
		return err
	}
	same := slices.DeleteFunc(slices.Clone(r.workspace.Files), func(file *manifest.File) bool { return unchanged[file] == nil })
	var next, apps, loose int
	err = parallel.Ordered(ctx, parallel.Each(same), func(_ context.Context, file *manifest.File) (effect, error) {
		return c.effectOn(file, unchanged[file])
	}, func(e effect) error {
		switch file := same[next]; {
		case e == affected:
			delete(unchanged, file)
		case file.IsRendered():
			apps++
		case e == unaffected:
			loose++
		}
		next++
		return nil
	})
	if err != nil {
		return err
	}
	if r.unchanged = apps + loose; r.unchanged > 0 {
		r.judged = r.workspace.Only(func(file *manifest.File) bool { return unchanged[file] == nil })
		r.runReviews = append(r.runReviews, r.reviewUnchanged(apps, loose))
	}
	return c.findNeededApps(ctx, unchanged)
}

// configText is that of the crdkit.yaml that applies, or nil.
func configText(source files.Source) []byte {
	file, _ := config.FindIn(source) // one that cannot be read has no folder
	if file.Folder == "" {
		return nil
	}
	text, _ := files.Read(source, files.Abs(source, file.Path(config.FileName)))
	return text
}

func (r *run) reviewUnchanged(apps, loose int) Review {
	counted := report.Counted(apps, "app") + " and " + report.Counted(loose, "file")
	if apps == 0 {
		counted = report.Counted(loose, "file")
	} else if loose == 0 {
		counted = report.Counted(apps, "app")
	}
	if len(r.judged.Apps)+len(r.previous.deletions) == 0 && !slices.ContainsFunc(r.judged.Files, (*manifest.File).HoldsObjects) {
		return Review{Message: fmt.Sprintf("nothing has changed since %s that needs a check, so --changed left out %s", r.options.Previous, counted)}
	}
	return Review{Message: fmt.Sprintf("--changed left out %s that the change does not affect", counted)}
}

type effect int

const (
	noObjects effect = iota
	unaffected
	affected
)

// effectOn reports whether a file that is the same on both sides may get a different verdict now.
func (c change) effectOn(file, old *manifest.File) (effect, error) {
	documents, err := file.Documents()
	oldDocuments, oldErr := old.Documents()
	if err := errors.Join(err, oldErr); err != nil || len(documents) != len(oldDocuments) {
		return affected, err
	}
	cluster, oldCluster, result := c.workspace.ClusterOf(file), c.before.ClusterOf(old), noObjects
	namespace := c.namespaceOf(c.workspace.AppOf(file))
	for i, document := range documents {
		for item, object := range document.SharedObjects() {
			if object.Skip != "" {
				continue
			}
			result = unaffected
			if c.current.of(cluster, namespace, object) != c.old.of(oldCluster, namespace, object) ||
				c.gainsBrokenReference(object, oldDocuments[i], item) {
				return affected, nil
			}
		}
	}
	return result, nil
}

func (c change) gainsBrokenReference(object *manifest.Object, old manifest.Document, item int) bool {
	return slices.ContainsFunc(c.references.Check(object), func(found Finding) bool {
		return !slices.ContainsFunc(c.references.Previous().Check(old.SharedObjects()[item]), func(had Finding) bool {
			return had.Rule == found.Rule && had.Field == found.Field && had.Message == found.Message
		})
	})
}

// dependencies holds hashes of what verdicts depend on, for one side of a change.
type dependencies struct {
	allCRDs memo.Key
	crds    map[nameInCluster]memo.Key
	// namespaces has each Namespace, and admission a cluster's webhooks, policies and all that those read.
	namespaces map[nameInCluster]memo.Key
	admission  map[string]memo.Key
}

// nameInCluster names an API group or a namespace, in one cluster.
type nameInCluster struct{ cluster, name string }

// allClusters is a cluster name that stands for all of them.
const allClusters = "\x00"

// dependenciesOf hashes one side's CRDs, and its objects of the kinds that admission reads.
func (r *run) dependenciesOf(ctx context.Context, w *workspace.Workspace, source files.Source, kinds []schema.GroupKind) (*dependencies, error) {
	s := &dependencies{crds: map[nameInCluster]memo.Key{}, namespaces: map[nameInCluster]memo.Key{}, admission: map[string]memo.Key{}}
	define := func(cluster, group string, digest [32]byte) {
		s.allCRDs = memo.KeyOf(s.allCRDs, digest)
		for _, key := range []nameInCluster{{allClusters, group}, {cluster, group}} {
			s.crds[key] = memo.KeyOf(s.crds[key], digest)
		}
	}
	reading := r.reading
	reading.Files, reading.Cache = source, nil
	for _, path := range withVendoredCRDs(r.options.CRDs, source) {
		given, _ := workspace.SkimCRDs(ctx, []string{path}, reading, true) // the previous side may lack it
		for _, crd := range given.CRDs {
			define(allClusters, crd.Defines.Group, crd.Digest)
		}
	}
	for _, kind := range append([]schema.GroupKind{manifest.CRDKind.GroupKind()}, kinds...) {
		objects, err := w.Indexed(ctx, kind.Kind)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			switch cluster := w.ClusterOf(object.File); {
			case object.GroupVersionKind().GroupKind() != kind || !object.ParsedCleanly():
			case kind == manifest.CRDKind.GroupKind():
				define(cluster, object.Defines().Group, object.Digest())
			case kind == schema.GroupKind{Kind: "Namespace"}:
				key := nameInCluster{cluster, object.Name}
				s.namespaces[key] = memo.KeyOf(s.namespaces[key], object.Digest())
			default: // a CRD may give a policy's parameters their defaults
				s.admission[cluster] = memo.KeyOf(s.admission[cluster], object.Digest(), s.crds[nameInCluster{allClusters, kind.Group}])
			}
		}
	}
	return s, ctx.Err()
}

// withVendoredCRDs adds the files in one side's crdkit.lock, since the previous side may have some that are gone now.
func withVendoredCRDs(paths []string, source files.Source) []string {
	source = files.OrDisk(source)
	file, _ := config.FindIn(source) // one that cannot be read vendors nothing
	lock, err := file.ReadLock(source)
	if err != nil {
		return paths
	}
	return slices.Concat(paths, slices.DeleteFunc(file.VendoredFiles(lock), func(path string) bool { return slices.Contains(paths, path) }))
}

// of returns a hash of all that an object's verdict depends on, apart from the object itself.
func (s *dependencies) of(cluster, namespace string, object *manifest.Object) memo.Key {
	group := object.GroupVersionKind().Group
	if object.GroupVersionKind() == manifest.CRDKind { // it may clash with the others of its group
		group = object.Defines().Group
	}
	namespace = identityOf(object, namespace, true).namespace
	return memo.KeyOf(s.crds[nameInCluster{allClusters, group}], s.crds[nameInCluster{cluster, group}], s.admission[workspace.Loose], s.admission[cluster],
		s.namespaces[nameInCluster{workspace.Loose, namespace}], s.namespaces[nameInCluster{cluster, namespace}])
}
