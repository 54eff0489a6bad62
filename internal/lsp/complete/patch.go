package complete

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/report"
)

// patchContext is the cursor in an object or in a patch. A target, which may be nil, outranks the patch's own kind.
func (r *request) patchContext(c cursor.Cursor, target *cursor.Node) cursorContext {
	at := cursorContext{Cursor: c, kind: cmp.Or(target.Text("kind"), c.Kind), name: cmp.Or(target.Text("name"), c.Document.Text("metadata", "name"))}
	at.root = func(ctx context.Context) schema {
		name := nameOf(c.Document)
		if at.kind != c.Kind {
			targeted := kindName{kind: at.kind, group: target.Text("group"), version: target.Text("version")}
			if r.kindSchema(ctx, targeted) != nil {
				name = targeted
			}
		}
		return r.objectSchema(ctx, name)
	}
	if path := c.Node.Path(); len(path) > 0 && path[0].IsItem && target != nil {
		at.target = at.root
	}
	return at
}

// targetOfFile returns the target of the file, if a kustomization names it as a patch.
func (r *request) targetOfFile() *cursor.Node {
	for folder, entry := range r.kustomizationEntries("patches", "patchesJson6902") {
		if filepath.Join(folder, entry.Text("path")) == r.path {
			return entry.Get("target")
		}
	}
	return nil
}

func children(node *cursor.Node) []*cursor.Node {
	if node == nil {
		return nil
	}
	return node.Children
}

func jsonPatchSchema() schema {
	return newSchema(keywords{"type": "array", "items": keywords{
		"type": "object", "required": []any{"op", "path"},
		"properties": keywords{
			"op":    keywords{"type": "string", "description": "What to do at path.", "enum": []any{"add", "remove", "replace", "move", "copy", "test"}},
			"path":  keywords{"type": "string", "description": "The field to change, such as /spec/replicas. In a name, write / as ~1."},
			"from":  keywords{"type": "string", "description": "The field to move or copy."},
			"value": keywords{"description": "What to add, to replace the field with, or to test for."},
		},
	}}, nil)
}

// isPointer reports whether the cursor is in the path or from of a JSON patch.
func (at cursorContext) isPointer() bool {
	return at.target != nil && at.Role == cursor.Value && len(at.Node.Path()) == 2 && (at.Node.Key == "path" || at.Node.Key == "from")
}

func pointerSteps(pointer string) (steps []step) {
	for _, segment := range strings.Split(pointer, "/")[1:] {
		steps = append(steps, pointerStep(segment))
	}
	return steps
}

func pointerStep(segment string) step {
	return step{
		key:    strings.NewReplacer("~1", "/", "~0", "~").Replace(segment),
		isItem: segment == "-" || strings.Trim(segment, "0123456789") == "",
	}
}

// pointerSegment returns the segment of a JSON pointer that is at an offset, and the steps before it.
func (at cursorContext) pointerSegment(offset int) (before []step, segment string, span cursor.Span) {
	start := strings.LastIndex(at.Text[:offset-at.Span.Start], "/") + 1
	segment, _, _ = strings.Cut(at.Text[start:], "/")
	span = cursor.Span{Start: at.Span.Start + start, End: at.Span.Start + start + len(segment)}
	return pointerSteps(at.Text[:max(start-1, 0)]), segment, span
}

func (r *request) pointerItems(ctx context.Context, at cursorContext) (items []Item) {
	before, _, span := at.pointerSegment(r.offset)
	s := r.walk(ctx, at.target(ctx), before)
	for _, name := range s.fieldNames() {
		field, text := s.field(name), strings.NewReplacer("~", "~0", "/", "~1").Replace(report.Printable(name))
		if span.Start == at.Span.Start {
			text = "/" + text
		}
		items = append(items, Item{Label: text, IsField: true, Text: text, Span: span, Detail: summary(field, false), Documentation: documentation(field)})
	}
	return items
}
