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
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// change tells whether a change bears on the files that it has left as they were.
type change struct {
	*run
	before *workspace.Workspace
	// was and is are the surroundings on each side.
	was, is *surroundings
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
	if c.is, err = r.surroundingsOf(ctx, r.workspace, r.files, kinds); err != nil {
		return err
	}
	if c.was, err = r.surroundingsOf(ctx, before, previous.Files, kinds); err != nil {
		return err
	}
	same := slices.DeleteFunc(slices.Clone(r.workspace.Files), func(file *manifest.File) bool { return unchanged[file] == nil })
	var next, apps, loose int
	err = parallel.Ordered(ctx, parallel.Each(same), func(ctx context.Context, file *manifest.File) (effect, error) {
		return c.effectOn(ctx, file, unchanged[file])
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

// effectOn takes a file that is the same on both sides.
func (c change) effectOn(ctx context.Context, file, old *manifest.File) (effect, error) {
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
			if c.is.of(cluster, namespace, object) != c.was.of(oldCluster, namespace, object) || c.getsHint(ctx, cluster, object) ||
				c.gainsBrokenReference(object, oldDocuments[i], item) {
				return affected, nil
			}
		}
	}
	return result, nil
}

// getsHint reports whether a kind with no CRD may be taken for a misspelling of one that has changed.
func (c change) getsHint(ctx context.Context, cluster string, object *manifest.Object) bool {
	if c.is.allCRDs == c.was.allCRDs || c.is.crds[groupOf{anywhere, object.GroupVersionKind().Group}] != (memo.Key{}) {
		return false
	}
	_, err := c.clusters.byName[cluster].server.Resource(ctx, object.APIVersion, object.Kind)
	undefined, ok := errors.AsType[*dryrun.UndefinedError](err)
	return ok && undefined.Suggestion != ""
}

func (c change) gainsBrokenReference(object *manifest.Object, old manifest.Document, item int) bool {
	return slices.ContainsFunc(c.references.Check(object), func(found Finding) bool {
		return !slices.ContainsFunc(c.references.Previous().Check(old.SharedObjects()[item]), func(had Finding) bool {
			return had.Rule == found.Rule && had.Field == found.Field && had.Message == found.Message
		})
	})
}

// surroundings are the digests of what objects are judged by, on one side of a change.
type surroundings struct {
	allCRDs memo.Key
	crds    map[groupOf]memo.Key
	// namespaces has each Namespace, and admission a cluster's webhooks, policies and all that those read.
	namespaces map[groupOf]memo.Key
	admission  map[string]memo.Key
}

// groupOf is an API group or a namespace, in a cluster.
type groupOf struct{ cluster, name string }

// anywhere stands for all clusters.
const anywhere = "\x00"

// surroundingsOf takes the kinds that the current side's admission has asked for.
func (r *run) surroundingsOf(ctx context.Context, w *workspace.Workspace, source files.Source, kinds []schema.GroupKind) (*surroundings, error) {
	s := &surroundings{crds: map[groupOf]memo.Key{}, namespaces: map[groupOf]memo.Key{}, admission: map[string]memo.Key{}}
	define := func(cluster, group string, digest [32]byte) {
		s.allCRDs = memo.KeyOf(s.allCRDs, digest)
		for _, key := range []groupOf{{anywhere, group}, {cluster, group}} {
			s.crds[key] = memo.KeyOf(s.crds[key], digest)
		}
	}
	reading := r.reading
	reading.Files, reading.Cache = source, nil
	for _, path := range r.options.CRDs {
		given, _ := workspace.SkimCRDs(ctx, []string{path}, reading, true) // the previous side may lack it
		for _, crd := range given.CRDs {
			define(anywhere, crd.Defines.Group, crd.Digest)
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
				key := groupOf{cluster, object.Name}
				s.namespaces[key] = memo.KeyOf(s.namespaces[key], object.Digest())
			default: // a CRD may give a policy's parameters their defaults
				s.admission[cluster] = memo.KeyOf(s.admission[cluster], object.Digest(), s.crds[groupOf{anywhere, kind.Group}])
			}
		}
	}
	return s, ctx.Err()
}

// of changes whenever something that bears on an object's verdict does.
func (s *surroundings) of(cluster, namespace string, object *manifest.Object) memo.Key {
	group := object.GroupVersionKind().Group
	if object.GroupVersionKind() == manifest.CRDKind { // it may clash with the others of its group
		group = object.Defines().Group
	}
	namespace = identityOf(object, namespace, true).namespace
	return memo.KeyOf(s.crds[groupOf{anywhere, group}], s.crds[groupOf{cluster, group}], s.admission[workspace.Loose], s.admission[cluster],
		s.namespaces[groupOf{workspace.Loose, namespace}], s.namespaces[groupOf{cluster, namespace}])
}
