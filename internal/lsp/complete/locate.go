package complete

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// cursorContext is the cursor in its innermost document, with what that document is.
type cursorContext struct {
	cursor.Cursor
	quote byte
	// root returns the document's schema. It is called only if needed, since it may render the project.
	root func(context.Context) schema
	// target is set in a JSON patch, and returns the schema of what is patched.
	target func(context.Context) schema
	// kind and name are those of the object that the document is or patches.
	kind, name string
}

// locate finds out which schema holds at the cursor.
func (r *request) locate(ctx context.Context) (at cursorContext, ok bool) {
	c, base := r.cursor, filepath.Base(r.path)
	isYAML := slices.Contains([]string{".yaml", ".yml", ".json", ".tpl"}, filepath.Ext(base)) || isKustomization(base)
	if c.Role == cursor.Nothing || !isYAML || base == manifest.ChartFile {
		return cursorContext{}, false
	}
	if at, ok = r.locateFile(ctx); ok && c.Role == cursor.Block {
		at, ok = r.locateInBlock(at)
	}
	if at.Quoted {
		at.quote = r.text[at.Span.Start-1]
	}
	return at, ok && (at.Role == cursor.Key || at.Role == cursor.Value)
}

func (r *request) locateFile(ctx context.Context) (cursorContext, bool) {
	c := r.cursor
	hasHead := c.Document.Get("apiVersion") != nil && c.Document.Get("kind") != nil
	if folder := r.chartAround(); folder != "" && !hasHead {
		return cursorContext{Cursor: c, root: func(ctx context.Context) schema { return r.valuesOfFolder(ctx, folder) }}, true
	}
	if isKustomization(filepath.Base(r.path)) && !strings.Contains(c.APIVersion, "fluxcd.io") {
		return cursorContext{Cursor: c, kind: kustomizationKind, root: func(context.Context) schema { return kustomizationSchema() }}, true
	}
	if target := r.targetOfFile(); target != nil {
		return r.patchContext(c, target), true
	}
	if !hasHead && c.Role != cursor.Block && !r.isTemplate() {
		if values := r.valuesOfFile(ctx); values != nil {
			return cursorContext{Cursor: c, root: func(context.Context) schema { return values }}, true
		}
	}
	return r.patchContext(c, nil), hasHead || startsObject(c.Document) || c.Kind != "" && r.kindSchema(ctx, nameOf(c.Document)) != nil
}

// locateInBlock enters the block scalars that hold YAML: patches and Argo CD's values.
func (r *request) locateInBlock(outer cursorContext) (cursorContext, bool) {
	node, inner := outer.Node, outer.Inside()
	pattern := "." + node.Pattern()
	switch {
	case !slices.Contains([]string{kustomizationKind, "Component", "HelmRelease", "Application", "ApplicationSet"}, outer.kind):
	case strings.HasSuffix(pattern, ".patches[].patch"), strings.HasSuffix(pattern, ".patchesJson6902[].patch"):
		return r.patchContext(inner, node.Parent.Get("target")), true
	case strings.HasSuffix(pattern, ".patchesStrategicMerge[]"):
		return r.patchContext(inner, nil), true
	case holdsValues(outer.kind, pattern):
		return cursorContext{Cursor: inner, root: func(ctx context.Context) schema { return r.valuesOfObject(ctx, outer, node) }}, true
	}
	return cursorContext{}, false
}

// startsObject reports whether a document has nothing yet but what every object has.
func startsObject(document *cursor.Node) bool {
	return !slices.ContainsFunc(document.Children, func(field *cursor.Node) bool {
		return !field.Bare && !slices.Contains([]string{"apiVersion", "kind", "metadata"}, field.Key)
	})
}

// step is one field or list item on the way down. node is nil for a step of a JSON pointer.
type step struct {
	key    string
	isItem bool
	node   *cursor.Node
}

// schemaOf returns the schema of a node's value.
func (r *request) schemaOf(ctx context.Context, at cursorContext, node *cursor.Node) schema {
	var steps []step
	for _, n := range node.Path() {
		steps = append(steps, step{n.Key, n.IsItem, n})
	}
	root := at.root
	if at.target != nil {
		if len(steps) < 2 || steps[1].key != "value" {
			return r.walk(ctx, jsonPatchSchema(), steps)
		}
		root, steps = at.target, append(pointerSteps(steps[0].node.Text("path")), steps[2:]...)
	}
	// A chart's values are known even if the CRD around them is not.
	pattern := ""
	for i, s := range steps {
		if s.isItem {
			pattern += "[]"
		} else if pattern += "." + s.key; holdsValues(at.kind, pattern) {
			if values := r.valuesOfObject(ctx, at, s.node); values != nil {
				return r.walk(ctx, values, steps[i+1:])
			}
		}
	}
	return r.walk(ctx, root(ctx), steps)
}

func (r *request) walk(ctx context.Context, s schema, steps []step) schema {
	for _, next := range steps {
		if next.isItem && (next.node != nil || s.is("array")) {
			s = s.item()
		} else {
			s = s.field(next.key)
		}
		// Where any content may stand, an object brings its own schema.
		if s.isObject() || next.node.Text("apiVersion") != "" && next.node.Get("kind") != nil && len(s.fieldNames()) == 0 {
			s = slices.Concat(s, r.objectSchema(ctx, nameOf(next.node)))
		}
	}
	return s
}
