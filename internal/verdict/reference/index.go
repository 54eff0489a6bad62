// Package reference finds the references between the objects of a cluster that lead nowhere.
//
// Much is made outside a repository, so a name that is absent is reported only with more evidence:
// a near name, or a previous version that had it. The index holds names. An object is read for
// its keys or ports only if a reference asks for one.
package reference

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Options tune an Index.
type Options struct {
	// Namespace is where objects go if neither they nor their apps name one.
	Namespace string
	// Missing turns RuleMissing on.
	Missing bool
	// Names, if set, has gathered some of the files already.
	Names *Names
}

// Index knows the names in a workspace. It is safe for concurrent use.
type Index struct {
	Options
	workspace *workspace.Workspace
	scopes    map[string]*scope
	sources   map[*manifest.File]*source
	// allLoose holds the loose objects of all folders, and inApps the objects of all apps.
	allLoose, inApps func() *scope
	// withLoose holds the scopes that have loose objects.
	withLoose map[*scope]bool
	// previous is nil unless SetPrevious was called.
	previous *Index
}

// source is a loose file, or an app's output.
type source struct {
	file *manifest.File
	// app is nil for a loose file.
	app     *app.App
	scope   *scope
	entries []entry

	mutex sync.Mutex
	// details holds those that have been asked for.
	details map[*entry]*details
}

// identity names an object. Its namespace is empty if it has none, or if that is left to whoever applies it.
type identity struct {
	kind            kind
	namespace, name string
}

func (id identity) String() string { return id.named().String() }

func (id identity) named() hint.Object {
	return hint.Object{Kind: id.kind.Kind, Namespace: id.namespace, Name: id.name}
}

// entry is an object, or one that a controller makes for an object. There is one for most objects of a workspace, so it is kept small.
type entry struct {
	*kindInNamespace
	*labelsAndPorts
	name   string
	source *source
	// document counts the source's documents, and item that document's objects.
	document, item, line int32
	isMade               bool
}

// kindInNamespace is a kind and namespace. Entries share it.
type kindInNamespace struct {
	kind      kind
	namespace string
}

// labelsAndPorts are what a workload or a Service is reached by.
type labelsAndPorts struct {
	// labels are those of a workload's Pods.
	labels    []label
	nodePorts []int64
}

var noLabelsOrPorts = new(labelsAndPorts)

func (e *entry) identity() identity { return identity{e.kind, e.namespace, e.name} }

// Names gathers the names in loose files while a workspace reads them, so that New need not read them again.
// The zero value is empty.
type Names struct {
	mutex   sync.Mutex
	sources map[*manifest.File]*source
	shared  map[kindInNamespace]*kindInNamespace
}

// Gather is for workspace.Options.
func (n *Names) Gather(file *manifest.File, documents []workspace.Glanced) {
	s := &source{file: file}
	s.read(n, documents)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.sources == nil {
		n.sources = map[*manifest.File]*source{}
	}
	n.sources[file] = s
}

func (n *Names) share(id identity) *kindInNamespace {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	p := kindInNamespace{id.kind, id.namespace}
	if n.shared[p] == nil {
		if n.shared == nil {
			n.shared = map[kindInNamespace]*kindInNamespace{}
		}
		n.shared[p] = new(p)
	}
	return n.shared[p]
}

// New indexes the names of a workspace's objects.
func New(ctx context.Context, w *workspace.Workspace, options Options) (*Index, error) {
	x := &Index{Options: options, workspace: w, scopes: map[string]*scope{}, sources: map[*manifest.File]*source{}, withLoose: map[*scope]bool{}}
	names := cmp.Or(options.Names, new(Names))
	defer clear(names.sources) // the rest went into apps
	read := func(_ context.Context, file *manifest.File) (*source, error) {
		if s := names.sources[file]; s != nil {
			return s, nil
		}
		s := &source{file: file, app: w.AppOf(file)}
		documents, err := workspace.Glance(file)
		s.read(names, documents)
		return s, err
	}
	err := parallel.Ordered(ctx, parallel.Each(w.Files), read, func(s *source) error {
		// The apps that a folder's loose files declare are in the cluster of that folder's name.
		name := filepath.Dir(cmp.Or(s.file.Real, s.file.Path))
		if s.app != nil {
			name = s.app.Cluster
		}
		if x.scopes[name] == nil {
			x.scopes[name] = new(scope)
		}
		x.sources[s.file], s.scope = s, x.scopes[name]
		if s.scope.sources = append(s.scope.sources, s); s.app == nil && len(s.entries) > 0 {
			x.withLoose[s.scope] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, s := range x.scopes {
		s.build()
	}
	x.allLoose = sync.OnceValue(func() *scope { return x.gather(func(s *source) bool { return s.app == nil }) })
	x.inApps = sync.OnceValue(func() *scope { return x.gather(func(s *source) bool { return s.app != nil }) })
	return x, nil
}

// looseBeside returns the loose objects of all folders, or none if a scope has them all itself.
func (x *Index) looseBeside(s *scope) *scope {
	if len(x.withLoose) == 1 && x.withLoose[s] {
		return noObjects
	}
	return x.allLoose()
}

var noObjects = new(scope).build()

func (x *Index) gather(belongs func(*source) bool) *scope {
	all := new(scope)
	for _, file := range x.workspace.Files {
		if s := x.sources[file]; belongs(s) {
			all.sources = append(all.sources, s)
		}
	}
	return all.build()
}

func (s *source) read(names *Names, documents []workspace.Glanced) {
	for i := range documents {
		document := &documents[i]
		if len(document.Text) == 0 || document.Object.Kind != "" && s.addWithoutParsing(names, document, i) {
			continue
		}
		for item, object := range document.SharedObjects() {
			if object.Skip == "" && object.Kind != "" && object.Name != "" {
				s.add(names, object, i, item, nil)
			}
		}
	}
	s.entries = slices.Clone(s.entries) // without the spare room
}

// addWithoutParsing adds an object with no content, unless the index needs more of it than that.
func (s *source) addWithoutParsing(names *Names, document *workspace.Glanced, number int) (ok bool) {
	k := document.Object.GroupVersionKind().GroupKind()
	if k == service && document.Mentions("nodePort") || slices.ContainsFunc(makers[k], func(m maker) bool { return m.name != "" }) {
		return false
	}
	var labels map[string]string
	if template, isWorkload := podTemplates[k]; isWorkload && document.Mentions("labels") {
		if labels, ok = document.GlanceAt(strings.Split(join(template, "metadata.labels"), ".")...); !ok {
			return false
		}
	}
	s.add(names, &document.Object, number, 0, labels)
	return true
}

func (s *source) add(names *Names, object *manifest.Object, document, item int, labels map[string]string) {
	k := object.GroupVersionKind().GroupKind()
	isKept := s.app != nil || slices.Contains(targets, k)
	if !isKept && makers[k] == nil {
		return
	}
	id, content := s.identify(object), value{content: object.Content}
	add := func(id identity, labelsAndPorts *labelsAndPorts, isMade bool) {
		s.entries = append(s.entries, entry{names.share(id), labelsAndPorts, id.name, s, int32(document), int32(item), int32(object.Line), isMade})
	}
	for _, m := range makers[k] {
		for _, made := range m.made(id, content) {
			add(made, noLabelsOrPorts, true)
		}
	}
	var own labelsAndPorts
	if template, ok := podTemplates[k]; ok {
		if labels == nil {
			labels = content.entries(join(template, "metadata.labels"))
		}
		own.labels = sortedLabels(labels)
	}
	if k == service {
		for _, port := range content.all(nodePortPath) {
			if number, _ := port.content.(int64); number != 0 {
				own.nodePorts = append(own.nodePorts, number)
			}
		}
	}
	if len(own.labels)+len(own.nodePorts) > 0 {
		add(id, new(own), false)
	} else if isKept {
		add(id, noLabelsOrPorts, false)
	}
}

func (m maker) made(by identity, content value) (all []identity) {
	names, suffixes := content.texts(m.name), m.suffixes
	if len(names) == 0 {
		names = []string{by.name}
	}
	if len(suffixes) == 0 {
		suffixes = []string{""}
	}
	if m.anyNamespace {
		by.namespace = ""
	}
	for _, name := range names {
		for _, suffix := range suffixes {
			all = append(all, identity{m.makes, by.namespace, name + suffix})
		}
	}
	return all
}

func (s *source) identify(object *manifest.Object) identity {
	id := identity{object.GroupVersionKind().GroupKind(), object.Namespace, object.Name}
	if s.app != nil {
		id.namespace = cmp.Or(id.namespace, s.app.Namespace)
	}
	if id.namespace != "" && (hasPlaceholder(id.namespace) || openapi.IsCertainlyClusterScoped(yaml.TypeMeta{APIVersion: object.APIVersion, Kind: object.Kind})) {
		id.namespace = ""
	}
	return id
}

// rendered parses an object of an app again.
func (e *entry) rendered() *manifest.Object {
	documents, _ := e.source.file.Documents() // an output is in memory
	return documents[e.document].Objects()[e.item]
}

func (e *entry) position() report.Position {
	if e.source.app != nil {
		return e.rendered().Locate("metadata.name")
	}
	return report.Position{File: e.source.file.Path, Line: int(e.line), Column: 1}
}

// isUncertain reports whether a part that was not rendered might have changed a document.
func (s *source) isUncertain(number int) bool {
	return s.app != nil && s.app.Uncertain != nil && s.app.Uncertain(number)
}
