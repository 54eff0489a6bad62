package workspace

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	// MaxDepth bounds a chain of apps that each declare the next.
	MaxDepth = 20
	// MaxApps bounds the apps of one workspace.
	MaxApps = 20_000
	// MaxRecurring bounds the apps that have the source of two of those that led to them. A chart
	// that declares two more apps of itself would take minutes to come to the other limits.
	MaxRecurring = 500
	// maxRenders bounds how often one app is rendered, as its cluster becomes known.
	maxRenders = 4
)

// renderWaves renders apps and all that they lead to, in waves. An app that looked for something
// that its cluster does not have yet keeps its children waiting, since another app may bring that.
func (p *planner) renderWaves(ctx context.Context, wave []*node) error {
	var waiting []*node
	for len(wave) > 0 {
		if err := p.render(ctx, wave); err != nil {
			return err
		}
		var settled []*node
		for _, n := range wave {
			if n.env.Provisional() && n.renders < maxRenders {
				waiting = append(waiting, n)
			} else {
				settled = append(settled, n)
			}
		}
		var err error
		if wave, err = p.startChildren(ctx, settled); err != nil {
			return err
		}
		if len(wave) > 0 {
			continue
		}
		waiting = slices.DeleteFunc(waiting, func(n *node) bool {
			outdated := !n.dropped && n.env.Outdated(ctx)
			if outdated {
				wave = append(wave, n)
			}
			return outdated || n.dropped
		})
		if len(wave) > 0 {
			continue
		}
		if wave, err = p.startChildren(ctx, waiting); err != nil {
			return err
		}
		// One with no children can go on waiting.
		waiting = slices.DeleteFunc(waiting, func(n *node) bool { return len(n.children) > 0 || slices.Contains(wave, n) })
	}
	return nil
}

type rendering struct {
	node   *node
	env    *app.Env
	result app.Result
}

// render renders a wave in parallel. No app sees another of its wave, so the order does not matter.
func (p *planner) render(ctx context.Context, wave []*node) error {
	var done []rendering
	err := parallel.Yielding(ctx, parallel.Each(wave), func(ctx context.Context, n *node) (r rendering, err error) {
		if p.Postpone != nil && n.Inputs != nil {
			env := p.newEnv(n.App)
			if n.Postponed = p.Postpone.tryPostpone(n.App, n.Inputs(ctx, env)); n.Postponed {
				return rendering{node: n, env: env}, nil
			}
		}
		r = rendering{node: n, env: p.newEnv(n.App)}
		r.env.Note(n.Declaration)
		if r.result, err = n.Render(ctx, r.env); err != nil {
			return r, fmt.Errorf("%s %s: %w", n.Kind, n.Name, err)
		}
		if n.Declaration != nil && r.result.Secrets == nil && len(r.result.Documents) == 0 {
			r.result.Secrets = helm.Passwords(n.Declaration)
		}
		return r, nil
	}, func(r rendering) error {
		done = append(done, r)
		return nil
	})
	if err != nil {
		return err
	}
	for _, r := range done {
		p.storeResult(r)
	}
	for _, n := range wave {
		p.dropReplacedApps(n)
	}
	return p.lookups.err
}

func (p *planner) storeResult(r rendering) {
	n, w := r.node, p.workspace
	p.removeResult(n)
	n.env, n.Result, n.Digest = r.env, r.result, r.env.Digest()
	n.Charts = r.env.Charts
	n.renders++
	n.Status, n.Reason = n.Outcome()
	path := cmp.Or(n.Path, n.Anchor)
	relative := p.relative(path)
	if n.Declaration != nil {
		relative += "#" + p.relative(n.Anchor) + ":" + n.Kind + "/" + n.Name // several may render one folder
	}
	if n.Variant != "" {
		relative += "#" + n.Variant
	}
	n.Output = manifest.Rendered(p.Display(path), relative, n.Documents, n.Origin)
	n.Output.Remember(p.sharedMemo)
	x := noOutput
	if len(n.Documents)+len(n.env.Used()) > 0 {
		x = newIndex([]*manifest.File{n.Output}, w.listing.expected)
		x.used, x.notes = n.env.Used(), n.env.NotesDigest()
	}
	w.byOutput[n.Output], w.outputs[n.App] = n.App, x
	for _, path := range x.used {
		p.readers[path]++
	}
	if len(n.Documents) > 0 {
		p.lookups.outputs = append(p.lookups.outputs, x)
	}
}

// noOutput is shared by the apps that have read no file and give no object. It never changes.
var noOutput = newIndex(nil, nil)

// removeResult undoes storeResult.
func (p *planner) removeResult(n *node) {
	if x := p.workspace.outputs[n.App]; x != nil {
		for _, path := range x.used {
			p.readers[path]--
		}
	}
	delete(p.workspace.byOutput, n.Output)
	delete(p.workspace.outputs, n.App)
}

// dropReplacedApps drops the top-level apps whose files another has turned out to read.
func (p *planner) dropReplacedApps(n *node) {
	if n.dropped || n.Fallback {
		return
	}
	for _, path := range n.env.Used() {
		for _, top := range p.tops[path] {
			if top == n || top.dropped || top.pinned && (!n.pinned || n.Cluster != top.Cluster) {
				continue
			}
			if p.descends(n, top) {
				// It declared the app that really applies its files, which is thus the root.
				parent := p.byApp[n.Parent]
				parent.children = slices.DeleteFunc(parent.children, func(child *node) bool { return child == n })
				n.Parent, n.pinned = nil, true
			}
			p.drop(top)
		}
	}
}

func (p *planner) descends(n, ancestor *node) bool {
	return n.Parent != nil && (n.Parent == ancestor.App || p.descends(p.byApp[n.Parent], ancestor))
}

func (p *planner) drop(n *node) {
	n.dropped = true
	p.removeResult(n)
	for _, child := range n.children {
		p.drop(child)
	}
}

// startChildren returns the apps that the outputs of some others declare.
func (p *planner) startChildren(ctx context.Context, parents []*node) (wave []*node, err error) {
	for _, parent := range parents {
		if parent.dropped {
			continue
		}
		children, err := p.declaredIn(ctx, p.workspace.outputs[parent.App])
		if err != nil {
			return nil, err
		}
		// A root applies its own declaration, and may patch it. The patched one is what runs.
		if i := slices.IndexFunc(children, func(child *app.App) bool { return sameApp(child, parent.App) }); i >= 0 &&
			parent.renders < maxRenders && !reflect.DeepEqual(children[i].Declaration.Content["spec"], parent.Declaration.Content["spec"]) {
			parent.Declaration, parent.Render, wave = children[i].Declaration, children[i].Render, append(wave, parent)
			continue
		}
		for _, child := range children {
			depth, sameSource, repeats := 0, 0, false
			for ancestor := parent.App; ancestor != nil; ancestor = ancestor.Parent {
				depth, repeats = depth+1, repeats || sameApp(child, ancestor)
				if child.Source != "" && child.Source == ancestor.Source {
					sameSource++
				}
			}
			if sameSource >= 2 && !repeats {
				p.recurring++
			}
			isPastLimit := depth >= MaxDepth || len(p.nodes) >= MaxApps || sameSource >= 2 && p.recurring > MaxRecurring
			if repeats || isPastLimit && p.firstPastLimit != nil && !p.firstPastLimit.dropped {
				continue // one error stands for all that are past the limit
			}
			wave = append(wave, p.start(child, parent))
			if isPastLimit {
				child.Render, p.firstPastLimit = pastLimit, p.byApp[child]
			}
		}
	}
	return wave, nil
}

// sameApp lets a namespace be absent, since a kustomization may add it.
func sameApp(a, b *app.App) bool {
	return a.Declaration != nil && b.Declaration != nil && a.Kind == b.Kind && a.Variant == b.Variant && a.Declaration.Name == b.Declaration.Name &&
		sameNamespace(a.Declaration.Namespace, b.Declaration.Namespace)
}

func sameNamespace(a, b string) bool { return a == b || a == "" || b == "" }

func pastLimit(_ context.Context, env *app.Env) (app.Result, error) {
	message := fmt.Sprintf("apps keep declaring more apps, past the limit of %d in a chain, %d from a source that declares itself, or %d in all", MaxDepth, MaxRecurring, MaxApps)
	return app.PastLimit(env.App.Declaration.Node(), message, ""), nil
}
