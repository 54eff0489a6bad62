package complete

import (
	"context"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/report"
)

// Info describes the field at Span.
type Info struct {
	Markdown string
	Span     cursor.Span
}

// Hover describes the field whose key or value is at an offset of text. It returns nil if no schema knows the field.
// It never repeats a value of the text.
func Hover(ctx context.Context, p *project.Project, path string, text []byte, offset int) (*Info, error) {
	r := newRequest(p, path, text, offset)
	at, ok := r.locate(ctx)
	if !ok || at.Text == "" {
		return nil, ctx.Err()
	}
	node := at.Node
	for node.IsItem && node.Parent.Parent != nil {
		node = node.Parent
	}
	name, parent, span := node.Key, r.schemaOf(ctx, at, node.Parent), at.Span
	s := r.schemaOf(ctx, at, node)
	switch {
	case node.Bare && !slices.Contains(parent.fieldNames(), name):
		return nil, ctx.Err() // it may hold a value, as in password:hunter2
	case at.isPointer():
		var before []step
		before, name, span = at.pointerSegment(r.offset)
		parent = r.walk(ctx, at.target(ctx), before)
		s = r.walk(ctx, at.target(ctx), append(before, pointerStep(name)))
	case at.Role == cursor.Value && name == "kind" && parent.isObject() && parent.description() != "":
		name, s, parent = at.Text, parent, nil
	}
	if s.typeName() == "" && documentation(s) == "" {
		return nil, ctx.Err()
	}
	heading := report.CodeSpan(name) + " " + escape(summary(s, parent.requires(name)))
	return &Info{Markdown: strings.TrimSpace(heading + "\n\n" + documentation(s)), Span: span}, ctx.Err()
}
