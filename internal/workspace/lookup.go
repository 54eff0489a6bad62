package workspace

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// lookups finds objects by name while apps are rendered. Each output is read once for each kind that is asked for.
type lookups struct {
	// outputs only grows, and only between waves.
	outputs []*index

	mutex  sync.Mutex
	tables map[tableKey]*table
	err    error
}

type tableKey struct {
	kind     schema.GroupKind
	listedIn string
}

type table struct {
	// written holds the listed files' objects by name, and rendered those of the first few outputs.
	written, rendered map[string][]*manifest.Object
	outputs           int
}

func (p *planner) candidates(ctx context.Context, key tableKey, name string) (written, rendered []*manifest.Object) {
	l := &p.lookups
	l.mutex.Lock()
	defer l.mutex.Unlock()
	add := func(byName map[string][]*manifest.Object, x *index) {
		objects, err := x.all(ctx, key.kind.Kind)
		l.err = cmp.Or(l.err, err)
		for _, object := range objects {
			names := []string{object.Name}
			if key.listedIn != "" {
				names = nil
				for _, item := range object.Load().Node().Get("spec", key.listedIn).Items() {
					names = append(names, wildcard().ReplaceAllString(item.Get("name").Text(), "*"))
				}
			}
			for _, name := range names {
				if object.GroupVersionKind().GroupKind() == key.kind {
					byName[name] = append(byName[name], object)
				}
			}
		}
	}
	t := l.tables[key]
	if t == nil {
		t = &table{written: map[string][]*manifest.Object{}, rendered: map[string][]*manifest.Object{}}
		if l.tables == nil {
			l.tables = map[tableKey]*table{}
		}
		l.tables[key] = t
		add(t.written, p.workspace.listing)
	}
	for ; t.outputs < len(l.outputs); t.outputs++ {
		add(t.rendered, l.outputs[t.outputs])
	}
	if key.listedIn != "" && len(t.written[name])+len(t.rendered[name]) == 0 {
		return matching(t.written, name), matching(t.rendered, name)
	}
	return t.written[name], t.rendered[name]
}

// wildcard matches a {part} of a listed name, which stands for any text.
var wildcard = lazyregexp.New(`\{\w+\}`)

// matching returns the objects of the longest pattern that a name matches.
func matching(byPattern map[string][]*manifest.Object, name string) []*manifest.Object {
	best := name
	for pattern := range byPattern {
		if matches, _ := path.Match(pattern, name); matches && (best == name || cmp.Or(len(pattern)-len(best), strings.Compare(pattern, best)) > 0) {
			best = pattern
		}
	}
	return byPattern[best]
}

// Find implements app.Workspace.
func (p *planner) Find(ctx context.Context, from *app.App, kind schema.GroupKind, match app.Match) app.Found {
	p.Postpone.NeedAll()
	found := p.find(ctx, from, kind, match)
	if stub := found.Object; stub != nil && stub.IsStub() {
		found.Object = p.Once(stub, func() any { return stub.Load() }).(*manifest.Object)
	}
	return found
}

func (p *planner) find(ctx context.Context, from *app.App, kind schema.GroupKind, match app.Match) (found app.Found) {
	if kind.Kind == "" { // looking for it would parse every file
		return found
	}
	written, rendered := p.candidates(ctx, tableKey{kind, match.ListedIn}, match.Name)
	home, closest := p.byApp[from].home, -1
	for _, object := range rendered {
		owner := p.workspace.byOutput[object.File]
		if owner != nil && owner.Cluster == home && sameNamespace(cmp.Or(object.Namespace, owner.Namespace), match.Namespace) {
			found = app.Found{Object: object, InCluster: true}
		}
	}
	if found.InCluster {
		return found
	}
	// Each cluster may have its own of that name, so the nearest is the likeliest.
	for _, object := range append(written[:len(written):len(written)], rendered...) {
		isCurrent := !object.File.IsRendered() || len(written) == 0 && p.workspace.byOutput[object.File] != nil
		if !isCurrent || !sameNamespace(object.Namespace, match.Namespace) {
			continue
		}
		file := p.Anchor(object)
		if !object.File.IsRendered() && looseCluster(file) == home && p.kustomizationAbove(file) == "" {
			return app.Found{Object: object, InCluster: true}
		}
		found.Ambiguous = found.Object != nil
		if closeness := sharedFolders(file, from.Anchor); closeness > closest {
			found.Object, closest = object, closeness
		}
	}
	return found
}

// sharedFolders counts the leading folders that two paths have in common.
func sharedFolders(a, b string) (count int) {
	as, bs := strings.Split(a, string(filepath.Separator)), strings.Split(b, string(filepath.Separator))
	for count < min(len(as), len(bs)) && as[count] == bs[count] {
		count++
	}
	return count
}
