package kustomize

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// layer is something that writes fields of an object: its base, a merge patch,
// or one operation of a JSON patch.
type layer struct {
	node manifest.Node
	// pointer is where a JSON patch puts node, and operation is that path's own node.
	pointer   []string
	operation manifest.Node
}

// patch is one document of one of a kustomization's patches.
type patch struct{ document, target manifest.Node }

// findPatches returns the build's, in the order in which they are applied.
func (o *origin) findPatches() (patches []patch) {
	for _, k := range o.built.chain {
		for _, e := range k.entries {
			if e.leftOut || !e.isPatch() {
				continue
			}
			written := o.nodeOf(e)
			documents := written.Nearest("patch").Embedded()
			if paths := e.paths(); len(paths) > 0 {
				documents = o.nodes(e.resolve(paths[0]))
			}
			for _, document := range documents {
				patches = append(patches, patch{document, written.Get("target")})
			}
		}
	}
	return patches
}

// findLayers returns an object's, in the order in which they were applied.
func (o *origin) findLayers(built object, final manifest.Node) (layers []layer) {
	kind, names := final.Get("kind").Text(), []string{nameOf(final)}
	if base := findObject(o.basesOf(built), kind, names[0]); base.Exists() && (built.origin != "" || strings.Contains(names[0], nameOf(base))) {
		layers, names = []layer{{node: base}}, append(names, nameOf(base))
	} else if e := o.findGenerator(built, names[0]); e != nil {
		layers, names = []layer{{node: o.nodeOf(e)}}, append(names, e.text("name"))
	}
	for _, p := range o.patches() {
		if p.targets(kind, names) {
			layers = append(layers, p.layers()...)
		}
	}
	return layers
}

// basesOf returns the documents among which an object's base is.
func (o *origin) basesOf(built object) (documents []manifest.Node) {
	if built.origin != "" {
		return o.nodes(built.origin)
	}
	for _, k := range o.built.chain {
		for _, e := range k.entries {
			if paths := e.paths(); e.addsResources() && len(paths) == 1 {
				documents = append(documents, o.nodes(e.resolve(paths[0]))...)
			}
		}
	}
	return documents
}

// findGenerator returns the entry that made a ConfigMap or Secret, or nil.
func (o *origin) findGenerator(built object, name string) (found *entry) {
	for _, k := range o.built.chain {
		for _, e := range k.entries {
			if k.path == built.origin && strings.EqualFold(e.key, built.kind+"Generator") && strings.Contains(name, e.text("name")) &&
				(found == nil || len(e.text("name")) > len(found.text("name"))) {
				found = e
			}
		}
	}
	return found
}

func nameOf(object manifest.Node) string { return object.Get("metadata", "name").Text() }

// findObject picks the document that became an object. Its name may have gained
// a prefix, a suffix or a variable's value on the way.
func findObject(documents []manifest.Node, kind, name string) (found manifest.Node) {
	best := -1
	for _, document := range documents {
		for _, candidate := range append(document.Get("items").Items(), document) {
			fit := 0
			if own := nameOf(candidate); strings.Contains(name, own) {
				fit = len(own)
			}
			if fit > best && candidate.Get("kind").Text() == kind {
				found, best = candidate, fit
			}
		}
	}
	return found
}

// targets says whether a patch is for an object, by kind and name. Selectors are
// not evaluated: a patch that missed the object does not hold its values.
func (p patch) targets(kind string, names []string) bool {
	if !p.target.Exists() {
		own := nameOf(p.document)
		between := strings.Contains(names[0], own) && strings.Contains(own, names[len(names)-1]) // with only some of its prefixes
		return p.document.Get("kind").Text() == kind && (slices.Contains(names, own) || between)
	}
	return matches(p.target.Get("kind").Text(), kind) && matches(p.target.Get("name").Text(), names...)
}

// matches applies one field of a patch's target, which is a regular expression.
func matches(pattern string, candidates ...string) bool {
	if pattern == "" || regexp.QuoteMeta(pattern) == pattern {
		return pattern == "" || slices.Contains(candidates, pattern)
	}
	compiled, err := regexp.Compile("^(?:" + pattern + ")$")
	return err == nil && slices.ContainsFunc(candidates, compiled.MatchString)
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (p patch) layers() (layers []layer) {
	if !p.document.IsList() {
		return []layer{{node: p.document}}
	}
	for _, operation := range p.document.Items() {
		path, added := operation.Get("path"), operation.Get("value")
		if !path.Exists() || !added.Exists() || operation.Get("op").Text() == "test" {
			continue
		}
		l := layer{node: added, operation: path.Value()}
		for part := range strings.SplitSeq(strings.TrimPrefix(path.Text(), "/"), "/") {
			l.pointer = append(l.pointer, pointerEscapes.Replace(part))
		}
		layers = append(layers, l)
	}
	return layers
}

// reach is how far down a path a layer goes.
type reach struct {
	// at is the last key or item that the layer has, and value what it holds there.
	at, value manifest.Node
	depth     int
	// child is set for a JSON patch that writes just beneath the path's end.
	child string
}

// follow takes the path to a field of the built object, without the object itself.
func (l layer) follow(path []manifest.Node) reach {
	r := reach{at: l.node, value: l.node}
	if l.pointer != nil {
		r.at = l.operation
		for i, part := range l.pointer {
			if i == len(path) {
				r.child = part
				return r
			}
			if part != path[i].Key() && part != "-" {
				return r
			}
			r.depth++
		}
	}
	for _, next := range path[r.depth:] {
		child := r.value.Get(next.Key())
		if r.value.IsList() {
			child = r.value.SameItem(next)
		}
		if !child.Exists() {
			break
		}
		r = reach{at: child, value: child, depth: r.depth + 1}
	}
	return r
}
