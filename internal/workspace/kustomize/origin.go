package kustomize

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// origin finds where the fields of a build's objects were written. Kustomize keeps
// no such record, so it is worked out from what each patch holds.
type origin struct {
	tree
	request Request
	built   *built

	patches func() []patch
	// settings holds the values that the kustomizations themselves set, by their text.
	settings func() map[string]manifest.Node
	layers   sync.Map // of []layer, by document
}

func newOrigin(t tree, request Request, out *built) *origin {
	o := &origin{tree: t, request: request, built: out}
	o.patches, o.settings = sync.OnceValue(o.findPatches), sync.OnceValue(o.findSettings)
	return o
}

// top stands for the build as a whole.
func (o *origin) top() manifest.Node {
	if file, top := o.kustomization(o.request.Folder); top.Exists() {
		return o.start(file)
	}
	if o.request.Settings.Exists() {
		return o.request.Settings.Nearest("path")
	}
	return o.start(o.request.Folder)
}

// written returns where a kustomization's keys are: in its file and, for the top one, in the deployer's settings.
func (o *origin) written(k *kustomization) (places []manifest.Node) {
	if documents := o.nodes(k.path); len(documents) > 0 {
		places = documents[:1:1]
	}
	if k.folder() == o.request.Folder && o.request.Settings.Exists() {
		places = append(places, o.request.Settings)
	}
	return places
}

func (o *origin) nodeOf(e *entry) manifest.Node {
	var items []manifest.Node
	for _, place := range o.written(e.owner) {
		if node := field(place, e.key); e.index >= 0 {
			items = append(items, node.Items()...)
		} else if node.Exists() {
			items = []manifest.Node{node}
		}
	}
	index := max(e.index, 0)
	if text, ok := e.value.(string); ok && (index >= len(items) || items[index].Text() != text) {
		index = slices.IndexFunc(items, func(item manifest.Node) bool { return item.Text() == text })
	}
	switch {
	case index >= 0 && index < len(items):
		return items[index]
	case files.Exists(o.source, e.owner.path):
		return o.start(e.owner.path)
	}
	return o.top()
}

// notSettings are the keys of a kustomization that pick objects, and set nothing in them.
var notSettings = []string{"target", "resources", "name", "kind", "apiVersion", "path", "sourceRef", "dependsOn", "literals"}

func (o *origin) findSettings() map[string]manifest.Node {
	settings := map[string]manifest.Node{}
	for _, k := range o.built.chain {
		for _, place := range o.written(k) {
			for node := range place.All() {
				if node.Text() != "" && !slices.ContainsFunc(node.Path(), func(n manifest.Node) bool { return slices.Contains(notSettings, n.Key()) }) {
					settings[node.Text()] = node.Value()
				}
			}
		}
	}
	return settings
}

// Trace implements manifest.Origin.
func (o *origin) Trace(field manifest.Node, message string) manifest.Node {
	path, built := field.Path(), o.built.objects[field.Document()]
	layers, known := o.layers.Load(field.Document())
	if !known {
		layers, _ = o.layers.LoadOrStore(field.Document(), o.findLayers(built, path[0]))
	}
	if file := o.generatorFile(built, path); file != "" {
		return manifest.WholeFile(o.display(file))
	}
	path = path[1:]
	var whole []reach
	deepest := reach{depth: -1}
	for _, l := range layers.([]layer) {
		r := l.follow(path)
		if r.depth == len(path) {
			whole = append(whole, r)
		} else if r.depth > deepest.depth && l.pointer == nil {
			deepest = r
		}
	}
	switch chosen := o.choose(whole, field, message); {
	case chosen.Exists():
		return chosen
	case deepest.depth >= 0:
		return deepest.at
	case built.origin != "" && files.Exists(o.source, built.origin):
		return o.start(built.origin)
	}
	return o.top()
}

// generatorFile returns the file whose content is a key of a generated ConfigMap, or "".
func (o *origin) generatorFile(built object, path []manifest.Node) string {
	if built.kind != "ConfigMap" || len(path) != 3 || path[1].Key() != "data" {
		return ""
	}
	for _, k := range slices.Backward(o.built.chain) {
		for _, e := range k.entries {
			if e.key != "configMapGenerator" || !strings.Contains(nameOf(path[0]), e.text("name")) {
				continue
			}
			for _, name := range e.paths() {
				if content, err := files.Read(o.source, e.resolve(name)); err == nil && len(content) > 0 && string(content) == path[2].Text() && validKey().MatchString(path[2].Key()) {
					return e.resolve(name)
				}
			}
		}
	}
	return ""
}

// validKey matches the keys that the server takes. An error in any other is about the generator's entry.
var validKey = lazyregexp.New(`^[\w.-]+$`)

// choose picks among the layers that all have a field.
func (o *origin) choose(whole []reach, final manifest.Node, message string) manifest.Node {
	if final.IsScalar() {
		// A patch repeats these only to say what it is for.
		if slices.Contains([]string{"apiVersion", "kind", "name"}, final.Key()) && len(whole) > 0 && whole[0].value.Text() == final.Text() {
			whole = whole[:1]
		}
		for _, r := range slices.Backward(whole) {
			if r.value.Text() == final.Text() {
				return r.at.WithValueOf(r.value)
			}
		}
		// A namespace, a label or a count of replicas may come from a kustomization itself.
		if setting, ok := o.settings()[final.Text()]; ok {
			return setting
		}
		if setting := o.imageSetting(final); setting.Exists() {
			return setting
		}
		slices.Reverse(whole)
	}
	// A rule on a map usually names the fields that it is about.
	words := strings.FieldsFunc(strings.ToLower(message), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	named := func(key string) bool { return slices.Contains(words, strings.ToLower(key)) }
	for i, r := range slices.Backward(whole) {
		if r.child != "" && named(r.child) {
			return r.at
		}
		if i == 0 || r.child != "" {
			continue
		}
		for _, child := range r.value.Fields() {
			// The field must be set by the patch itself, and not just a parent of one that is.
			isNew := !slices.ContainsFunc(whole[:i], func(earlier reach) bool { return earlier.value.Get(child.Key()).Exists() })
			if named(child.Key()) && (child.IsScalar() || isNew) {
				return child
			}
		}
	}
	for _, r := range whole {
		if r.child == "" {
			return r.at
		}
	}
	return manifest.Node{}
}

// imageSetting returns the last setting under "images" that gave a field a part of its value.
func (o *origin) imageSetting(final manifest.Node) (setting manifest.Node) {
	image := final.Text()
	for _, k := range o.built.chain {
		for _, e := range k.entries {
			if final.Key() != "image" || e.key != "images" && e.key != "imageTags" || !strings.HasPrefix(image, cmp.Or(e.text("newName"), e.text("name"))) {
				continue
			}
			for _, key := range []string{"newName", "newTag", "digest"} {
				if part := e.text(key); part != "" && strings.Contains(image, part) {
					setting = o.nodeOf(e).Nearest(key)
				}
			}
		}
	}
	return setting
}
