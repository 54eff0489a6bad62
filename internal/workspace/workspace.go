// Package workspace says what would be applied from a set of files. Every command
// that reads manifests or CRDs asks it, so all of them pick the same files and build them alike.
//
// It never links the API server.
package workspace

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/argocd"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/flux"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Options tune Open. The zero value reads the disk, and renders all that is there.
type Options struct {
	// Files is where paths are looked up. The default is the disk.
	Files files.Source
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Exclude lists globs of files and folders to leave out.
	Exclude []string
	Depth   Depth
	// Index lists the kinds that Indexed will be asked for, so that one reading finds them all.
	Index []string
	// Gather, if set, is shown each listed file during that reading, from several goroutines.
	Gather func(*manifest.File, []Glanced)
	// Cache, if set, carries work over from an earlier workspace.
	Cache *app.Cache
	// Postpone, if set, picks apps that are not rendered.
	Postpone *Postponement
	app.Settings

	// previous is set for the other side of a comparison, which need not have the chart that ValuesFiles are for.
	previous *Previous
	// newValues holds the ValuesFiles that the previous side lacks and borrows from the current one, by real path.
	newValues map[string][]byte
}

// Depth says how far files are rendered.
type Depth int

const (
	// AllApps renders kustomizations and charts, and follows the objects that declare more apps.
	AllApps Depth = iota
	// OwnApps follows no object.
	OwnApps
	// AsKubectl takes what kubectl apply would: kustomizations, and from a folder only YAML and JSON files.
	AsKubectl
	// NoApps takes files as they are.
	NoApps
)

var renderers = []app.Renderer{kustomize.Renderer{}, flux.Renderer{}, helm.Renderer{}, argocd.Renderer{}}

// Workspace is a view of files and of all that they render to. It does not change, and is safe for concurrent use.
type Workspace struct {
	// Files are in the order of the input. Each app's output takes the place of the files that went into it.
	Files []*manifest.File
	// Apps are in the order of their outputs. The loose files, which are applied as they are, have none.
	Apps []*app.App

	byOutput map[*manifest.File]*app.App
	// listing indexes the listed files, and outputs each app's.
	listing *index
	outputs map[*app.App]*index
	secrets map[manifest.Key][]*report.Secrets
	input   *input
}

// Open reads paths: files, folders, and "-" for Options.Stdin.
func Open(ctx context.Context, paths []string, options Options) (_ *Workspace, err error) {
	w := &Workspace{byOutput: map[*manifest.File]*app.App{}, outputs: map[*app.App]*index{}}
	options.Files, options.NoCharts = files.OrDisk(options.Files), options.Depth == AsKubectl
	if options.Fetcher != nil {
		options.Files = files.WithDisk(options.Files, options.Fetcher.Folder())
	}
	w.Files, err = manifest.List(ctx, paths, manifest.Options{
		Files: options.Files, Stdin: options.Stdin, Exclude: options.Exclude, ByExtension: options.Depth == AsKubectl,
	})
	if err != nil {
		return nil, err
	}
	in := newInput(w.Files, paths, options)
	w.listing = newIndex(w.Files, in.indexedKinds())
	w.listing.retained, w.listing.gather, w.input = options.Index, options.Gather, in
	if options.Depth == NoApps {
		return w, nil
	}
	p := &planner{input: in, workspace: w}
	if options.previous == nil {
		if err := helm.CheckValuesFiles(p.newEnv(nil), w.Files); err != nil {
			return nil, err
		}
	}
	if err := p.renderAll(ctx); err != nil {
		return nil, err
	}
	p.assemble()
	p.reportUnusedPatches()
	w.listing.shrink()
	return w, nil
}

// Of returns the workspace of files that are taken as they are.
func Of(loose []*manifest.File) *Workspace {
	return &Workspace{Files: loose, listing: newIndex(loose, nil)}
}

// AppOf returns the app whose output a file is, or nil for a loose file.
func (w *Workspace) AppOf(file *manifest.File) *app.App { return w.byOutput[file] }

// Relative names the file at a real path in a way that holds in another copy of the input.
func (w *Workspace) Relative(real string) string { return w.input.relative(real) }

// Uses reports whether a file, by its Relative name, went into an app.
func (w *Workspace) Uses(a *app.App, relative string) bool {
	return slices.ContainsFunc(w.outputs[a].used, func(real string) bool { return w.Relative(real) == relative })
}

// Loose names the cluster of the loose files. Their Namespaces, policies and webhooks count in every cluster.
const Loose = ""

// ClusterOf names the cluster that a file's objects land in.
func (w *Workspace) ClusterOf(file *manifest.File) string {
	if a := w.byOutput[file]; a != nil {
		return a.Cluster
	}
	return Loose
}

// SecretsIn returns the secret values that an object may repeat: those of its own app, and those of SecretsFrom.
func (w *Workspace) SecretsIn(object *manifest.Object) []*report.Secrets {
	secrets := slices.Clip(w.SecretsFrom(object))
	if a := w.AppOf(object.File); a != nil {
		return append(secrets, a.Secrets)
	}
	return secrets
}

// SecretsFrom returns the secret values of the apps that an object declares, or that take values from it.
func (w *Workspace) SecretsFrom(object *manifest.Object) []*report.Secrets {
	return w.secrets[object.Key()]
}

// Scan hands over every object in order, skipped and broken ones too.
func (w *Workspace) Scan(ctx context.Context, use func(*manifest.Object) error) error {
	return manifest.Scan(ctx, manifest.Documents(w.Files), use)
}

// Indexed returns the objects of a kind, in order. Objects too broken to have a kind are among them
// if their text names it, and so is a stand-in for each unreadable file. They may be shared between calls.
func (w *Workspace) Indexed(ctx context.Context, kind string) (objects []*manifest.Object, err error) {
	for _, file := range w.Files {
		from := w.listing
		if a := w.byOutput[file]; a != nil {
			from = w.outputs[a]
		}
		byFile, err := from.get(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, object := range byFile[file] {
			objects = append(objects, object.Load())
		}
	}
	return objects, nil
}

// Objects is for a command that writes to a cluster, and so must have all or nothing. It
// returns what would be applied, or an error for the first part that is broken or not rendered.
func (w *Workspace) Objects(ctx context.Context) (objects []*manifest.Object, err error) {
	if i := slices.IndexFunc(w.Apps, func(a *app.App) bool { return a.Status != report.Rendered }); i >= 0 {
		return nil, notRendered(w.Apps[i])
	}
	type identity struct{ kind, name string }
	written := map[identity]*manifest.Object{}
	err = w.Scan(ctx, func(object *manifest.Object) error {
		id := identity{object.GroupVersionKind().GroupKind().String(), object.NamespacedName()}
		switch earlier := written[id]; {
		case object.Err() != nil:
			return object.Err()
		case object.Skip == manifest.SkipTemplate:
			return fmt.Errorf("%s is a template: render it first", object.File.Path)
		case object.IsCRDPatch():
			return unusedPatch(object)
		case len(object.Encrypted) > 0:
			return fmt.Errorf("%s: it is encrypted with SOPS: decrypt it first", object.Position())
		case object.Skip != "":
		case earlier != nil && w.AppOf(earlier.File) != w.AppOf(object.File) && !reflect.DeepEqual(earlier.Content, object.Content):
			return fmt.Errorf("%s and %s both give %s %s, and differ: name only one of them", earlier.File.Path, object.File.Path, object.Kind, id.name)
		default:
			written[id], objects = object, append(objects, object)
		}
		return nil
	})
	return objects, err
}

func notRendered(a *app.App) error {
	if finding, failed := a.FirstError(); failed {
		return finding.Err(a.File)
	}
	return fmt.Errorf("%s was not rendered in full, since %s", a.File, a.Reason)
}
