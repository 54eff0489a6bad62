package kustomize

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// spot is a node in a file. A patch that is written inside a string has
// positions of its own, which the offsets turn into the file's.
type spot struct {
	file           *source
	node           *yaml.Node
	lines, columns int
}

func (s spot) at(node *yaml.Node) spot {
	s.node = node
	return s
}

// layer is something that writes fields of an object: its base, a merge patch,
// or one operation of a JSON patch.
type layer struct {
	spot
	// pointer is where a JSON patch puts node, and written is that path's own node.
	pointer []string
	written *yaml.Node
}

// settings are the kustomizations of a build, with Flux's as the last.
func (b *Build) settings() (all []spot) {
	for _, k := range b.chain() {
		all = append(all, spot{file: k, node: k.top()})
	}
	if b.flux == nil {
		return all
	}
	if file := b.sources.file(b.flux.path); file != nil {
		if document := findObject(file.documents, "Kustomization", b.flux.Metadata.Name); value(document, "spec") != nil {
			all = append(all, spot{file: file, node: value(document, "spec")})
		}
	}
	return all
}

// layers returns an object's, in the order in which they were applied.
func (b *Build) layers(object built, final *yaml.Node) (layers []layer) {
	kind, names := text(final, "kind"), []string{text(final, "metadata", "name")}
	if file := b.sources.file(object.origin); file != nil {
		if base := findObject(file.documents, kind, names[0]); base != nil {
			layers, names = []layer{{spot: spot{file: file, node: base}}}, append(names, text(base, "metadata", "name"))
		}
	}
	for _, k := range b.settings() {
		for _, key := range []string{"patchesStrategicMerge", "patches", "patchesJson6902"} {
			for _, entry := range items(value(k.node, key)) {
				for _, patch := range b.patchesOf(k, resolved(entry)) {
					if targets(value(entry, "target"), patch.node, kind, names) {
						layers = append(layers, layersOf(patch)...)
					}
				}
			}
		}
	}
	return layers
}

// findObject picks the document that became an object. Its name may have gained
// a prefix, a suffix or a variable's value on the way.
func findObject(documents []*yaml.Node, kind, name string) (found *yaml.Node) {
	best := -1
	for _, document := range documents {
		for _, candidate := range append([]*yaml.Node{document}, items(value(document, "items"))...) {
			fit := 0
			if own := text(candidate, "metadata", "name"); strings.Contains(name, own) {
				fit = len(own)
			}
			if text(candidate, "kind") == kind && fit > best {
				found, best = candidate, fit
			}
		}
	}
	return found
}

// patchesOf returns the documents of one entry of a kustomization's patches.
func (b *Build) patchesOf(k spot, entry *yaml.Node) (patches []spot) {
	written := cmp.Or(value(entry, "path"), value(entry, "patch"), entry)
	if file := b.sources.file(realPath(filepath.Join(filepath.Dir(k.file.path), written.Value))); file != nil {
		for _, document := range file.documents {
			patches = append(patches, spot{file: file, node: document})
		}
		return patches
	}
	inline := spot{file: k.file, lines: written.Line - 1, columns: written.Column}
	if written.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && written.Line < len(k.file.lines) {
		first := k.file.lines[written.Line]
		inline.lines, inline.columns = written.Line, len(first)-len(strings.TrimLeft(first, " "))
	}
	for _, document := range parseAll([]byte(written.Value)) {
		patches = append(patches, inline.at(document))
	}
	return patches
}

// targets says whether a patch is for an object, by kind and name. Selectors are
// not evaluated: a patch that missed the object does not hold its values.
func targets(target, patch *yaml.Node, kind string, names []string) bool {
	if target == nil {
		own := text(patch, "metadata", "name")
		between := strings.Contains(names[0], own) && strings.Contains(own, names[len(names)-1]) // with only some of its prefixes
		return text(patch, "kind") == kind && (slices.Contains(names, own) || between)
	}
	matches := func(key string, candidates ...string) bool {
		pattern, err := regexp.Compile("^(?:" + cmp.Or(text(target, key), ".*") + ")$")
		return err == nil && slices.ContainsFunc(candidates, pattern.MatchString)
	}
	return matches("kind", kind) && matches("name", names...)
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func layersOf(patch spot) (layers []layer) {
	if patch.node.Kind != yaml.SequenceNode {
		return []layer{{spot: patch}}
	}
	for _, operation := range patch.node.Content {
		path, added := value(operation, "path"), value(operation, "value")
		if path == nil || added == nil || text(operation, "op") == "test" {
			continue
		}
		l := layer{spot: patch.at(added), written: path}
		for part := range strings.SplitSeq(strings.TrimPrefix(path.Value, "/"), "/") {
			l.pointer = append(l.pointer, pointerEscapes.Replace(part))
		}
		layers = append(layers, l)
	}
	return layers
}
