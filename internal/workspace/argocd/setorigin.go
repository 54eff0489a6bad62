package argocd

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// setOrigin leads from each of a set's Applications back to the set's lines.
type setOrigin []generated

// generated is what one Application was made from.
type generated struct {
	parameters
	// layers are the generator's template and the set's.
	layers []manifest.Node
	// patch is templatePatch, and patched is what it gave.
	patch   manifest.Node
	patched map[string]any
}

// Trace implements manifest.Origin. If a parameter gave a field its whole value, that is where the user types.
func (o setOrigin) Trace(field manifest.Node, _ string) manifest.Node {
	from := o[field.Document()]
	var keys, mapKeys []string
	inList := false
	for path, i := field.Path(), 1; i < len(path); i++ {
		if keys, inList = append(keys, path[i].Key()), inList || path[i-1].IsList(); !inList {
			mapKeys = append(mapKeys, path[i].Key())
		}
	}
	at := nearestIn(from.layers, keys)
	template, depth := at.Text(), len(at.Path())-len(layerOf(at, from.layers).Path())
	if _, found, _ := unstructured.NestedFieldNoCopy(from.patched, mapKeys...); found && len(mapKeys) > 0 && (!field.IsMap() || depth < len(keys)) {
		at, template = from.patch.LineWith(field.Key()+":"), from.patch.Text()
		if !strings.Contains(template, field.Key()+":") {
			at = from.patch.LineWith(mapKeys[len(mapKeys)-1] + ":")
		}
	}
	if !strings.Contains(template, "{{") {
		return at
	}
	for _, place := range from.written {
		for node := range place().All() {
			if node.Text() != "" && node.Text() == field.Text() && strings.Contains(template, node.Key()) {
				return withoutSharedExcerpt(node).WithRelated(at.Position(), "the template uses it here")
			}
		}
	}
	return from.related(at)
}

// withoutSharedExcerpt drops the excerpt of a line that has several elements, since another app's secret may be among them.
func withoutSharedExcerpt(node manifest.Node) manifest.Node {
	for _, step := range node.Path() {
		if step.Item(1).Exists() && step.Item(0).Line() == step.Item(1).Line() {
			position := node.Position()
			position.Excerpt = ""
			return manifest.NodeAt(position)
		}
	}
	return node
}

// layerOf returns the layer that holds a node.
func layerOf(node manifest.Node, layers []manifest.Node) manifest.Node {
	for _, layer := range layers {
		if layer.Exists() && strings.HasPrefix(node.Field(), layer.Field()) {
			return layer
		}
	}
	return node
}

// nearestIn follows keys and indexes as far as any of the layers has them. The first layer wins a tie.
func nearestIn(layers []manifest.Node, keys []string) (nearest manifest.Node) {
	deepest := -1
	for _, node := range layers {
		depth := 0
		for _, key := range keys {
			next := node.Get(key)
			if i, err := strconv.Atoi(key); err == nil && node.IsList() {
				next = node.Item(i)
			}
			if !next.Exists() {
				break
			}
			node, depth = next, depth+1
		}
		if node.Exists() && depth > deepest {
			nearest, deepest = node, depth
		}
	}
	return nearest
}
