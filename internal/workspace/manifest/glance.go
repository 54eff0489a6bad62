package manifest

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/manifest/blockyaml"
)

// pick reads some fields of the document. It returns nil if only the parser can.
func (d Document) pick(fields blockyaml.Fields) map[string]any {
	text := d.Text
	if d.isJSON {
		text = append(slices.Clip(text), '\n')
	}
	value, _ := blockyaml.Pick(text, fields)
	content, _ := value.(map[string]any)
	return content
}

func (d Document) startLine() int {
	return max(d.Line, 1) + countLineEnds(d.Text[:contentOffset(d.Text)])
}

var identityFields = blockyaml.Fields{"apiVersion": nil, "kind": nil, "metadata": {"name": nil, "namespace": nil}, "items": {}, "sops": {}}

// Glance returns the type, name and line of a document's one object, with no Content, much sooner
// than Objects does. It does not say that the text parses. If ok is false, only Objects can tell.
func (d Document) Glance() (_ Object, ok bool) {
	content := remembered(d, "identity", func() map[string]any { return d.pick(identityFields) })
	o := outlineOfContent(content)
	ok = o.apiVersion != "" && o.kind != "" && o.name != "" && !o.hasItems && content["sops"] == nil
	return Object{File: d.File, Line: d.startLine(), APIVersion: o.apiVersion, Kind: o.kind, Namespace: o.namespace, Name: o.name}, ok
}

// GlanceAt reads a map of strings, such as labels, beneath a path of keys.
// If ok is false, it is absent or written in an unusual way, and only Objects can tell.
func (d Document) GlanceAt(path ...string) (entries map[string]string, ok bool) {
	var fields blockyaml.Fields
	for _, key := range slices.Backward(path) {
		fields = blockyaml.Fields{key: fields}
	}
	content := remembered(d, "at "+strings.Join(path, "."), func() map[string]any { return d.pick(fields) })
	for _, key := range path {
		content, _ = content[key].(map[string]any)
	}
	entries = make(map[string]string, len(content))
	for key, value := range content {
		if entries[key], ok = value.(string); !ok {
			return nil, false
		}
	}
	return entries, ok
}
