package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// planner decides which apps there are. The same folder can look like a plain kustomization
// and be the path of a Flux Kustomization, so an app that reads another's file takes its place.
type planner struct {
	*input
	workspace *Workspace

	// kustomized marks the folders whose kustomization is among the files.
	kustomized map[string]bool
	// nodes holds each app that was started, in that order.
	nodes []*node
	byApp map[*app.App]*node
	// tops holds the top-level apps, by their anchors.
	tops map[string][]*node
	// readers counts the apps that have read a file.
	readers map[string]int
	lookups lookups
	// recurring counts the apps that MaxRecurring bounds.
	recurring int
	// firstPastLimit is the app that was found to be past a limit, if any.
	firstPastLimit *node
}

// node is an app, with the state of its rendering.
type node struct {
	*app.App
	// env has noted what the last rendering read.
	env      *app.Env
	renders  int
	children []*node
	// dropped is set once another app has taken its place. A pinned one is never dropped for that.
	dropped, pinned bool
	// home is the cluster that the declaration is in.
	home string
}

func (p *planner) newEnv(a *app.App) *app.Env { return app.NewEnv(p, p.Settings, p.Files, p.Cache, a) }

// renderAll takes the top-level apps in rounds, those that are least likely to be part of another first.
func (p *planner) renderAll(ctx context.Context) error {
	p.byApp, p.tops, p.readers, p.kustomized = map[*app.App]*node{}, map[string][]*node{}, map[string]int{}, map[string]bool{}
	env := p.newEnv(nil)
	for _, folder := range kustomize.Folders(env, p.listed) {
		p.kustomized[folder] = true
	}
	var candidates []*app.App
	for _, renderer := range renderers {
		candidates = append(candidates, renderer.FromFiles(env, p.listed)...)
	}
	declared, err := p.declaredIn(ctx, p.workspace.listing)
	if err != nil {
		return err
	}
	// claimed holds the folders that some declaration is likely to read, and the files of those.
	claimed := map[string][]string{}
	for _, a := range declared {
		claimed[a.Folder] = append(claimed[a.Folder], a.Anchor)
		if a.Anchor != "" && (appliesItself(a) || p.kustomizationAbove(a.Anchor) == "" || a.Declaration.File.Named()) {
			candidates = append(candidates, a)
		}
	}
	unclaimed := func(a *app.App) bool {
		for folder := a.Anchor; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			if slices.ContainsFunc(claimed[folder], func(by string) bool { return by != a.Anchor }) {
				return false
			}
		}
		return !a.Fallback
	}
	for _, isDue := range []func(*app.App) bool{appliesItself, unclaimed, func(a *app.App) bool { return !a.Fallback }, func(*app.App) bool { return true }} {
		var due []*node
		candidates = slices.DeleteFunc(candidates, func(a *app.App) bool {
			if p.readers[a.Anchor] == 0 && isDue(a) {
				due = append(due, p.start(a, nil))
			}
			return p.readers[a.Anchor] > 0 || isDue(a)
		})
		if err := p.renderWaves(ctx, due); err != nil {
			return err
		}
	}
	return nil
}

// appliesItself recognises a root such as the one that flux bootstrap writes.
func appliesItself(a *app.App) bool { return a.Folder != "" && files.Within(a.Folder, a.Anchor) }

// declaredIn returns the apps that some objects declare.
func (p *planner) declaredIn(ctx context.Context, x *index) (apps []*app.App, err error) {
	if p.Depth != AllApps {
		return nil, nil
	}
	env := p.newEnv(nil)
	for _, renderer := range renderers {
		for _, kind := range renderer.Kinds() {
			objects, err := x.all(ctx, kind.Kind)
			if err != nil {
				return nil, err
			}
			for _, object := range objects {
				if object.GroupVersionKind().GroupKind() != kind || object.Name == "" {
					continue
				}
				for i, a := range renderer.FromObject(env, object.Load()) {
					if a.Anchor, apps = p.Anchor(object), append(apps, a); object.IsStub() {
						a.Declaration, a.Render = object, renderStub(renderer, object, i)
					}
				}
			}
		}
	}
	return apps, nil
}

// renderStub plans an app again when it is rendered, and keeps its declaration parsed only if
// it gives objects. So many declarations of apps that are not here take little memory.
func renderStub(renderer app.Renderer, stub *manifest.Object, index int) func(context.Context, *app.Env) (app.Result, error) {
	return func(ctx context.Context, env *app.Env) (app.Result, error) {
		env.App.Declaration = stub.Load()
		result, err := renderer.FromObject(env, env.App.Declaration)[index].Render(ctx, env)
		if len(result.Documents) == 0 && result.Secrets == nil {
			env.App.Declaration = stub
		}
		return result, err
	}
}

// Anchor implements app.Workspace. A rendered object has its app's.
func (p *planner) Anchor(object *manifest.Object) string {
	if a := p.workspace.byOutput[object.File]; a != nil {
		return a.Anchor
	}
	if object.File.Real != "" {
		return object.File.Real
	}
	return files.Real(p.Files, object.File.Path)
}

func (p *planner) start(a *app.App, parent *node) *node {
	n := &node{App: a, home: looseCluster(a.Anchor), pinned: appliesItself(a) && parent == nil}
	switch {
	case parent != nil:
		a.Parent, n.home, parent.children = parent.App, parent.Cluster, append(parent.children, n)
	case a.Declaration == nil:
		n.home = a.Anchor + " " + a.Variant
	case n.pinned:
		n.home = a.Folder
	}
	if parent == nil {
		p.tops[a.Anchor] = append(p.tops[a.Anchor], n)
	}
	a.Cluster = cmp.Or(a.Cluster, n.home)
	p.nodes, p.byApp[a] = append(p.nodes, n), n
	return n
}

// looseCluster is for declarations that no app applies. Those in one folder are assumed to go to one cluster.
func looseCluster(file string) string { return filepath.Dir(file) }

// kustomizationAbove returns the nearest folder over a file that has one, or "".
func (p *planner) kustomizationAbove(real string) string {
	for folder := filepath.Dir(real); len(p.kustomized) > 0; folder = filepath.Dir(folder) {
		if p.kustomized[folder] {
			return folder
		} else if folder == filepath.Dir(folder) {
			break
		}
	}
	return ""
}
