// Package complete offers completions and hover text from the schema that holds at an offset:
// that of a kind, of a patch's target, or of a chart's values.
package complete

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/yamltext"
)

// Item is one completion.
type Item struct {
	Label string
	// IsField tells a field's name from a value.
	IsField bool
	// Detail is one line of plain text, and Documentation is Markdown.
	Detail, Documentation string
	// Text takes the place of Span, which is on the cursor's line and touches the cursor.
	Text string
	Span cursor.Span
}

// Complete returns what may be written at an offset of text, best first. path is the file's real path.
// The editor filters the items by what has been typed.
func Complete(ctx context.Context, p *project.Project, path string, text []byte, offset int) ([]Item, error) {
	r := newRequest(p, path, text, offset)
	at, ok := r.locate(ctx)
	if !ok || filepath.Ext(path) == ".json" && !at.Quoted {
		return nil, ctx.Err()
	}
	items := r.itemsAt(ctx, at)
	for i, item := range items {
		if item.Span == (cursor.Span{}) {
			items[i].Span = at.Span
		}
		// A value needs a space after its colon or dash.
		if start := items[i].Span.Start; at.Role == cursor.Value && start > 0 && (text[start-1] == ':' || text[start-1] == '-') {
			items[i].Text = " " + item.Text
		}
	}
	return items, ctx.Err()
}

func (r *request) itemsAt(ctx context.Context, at cursorContext) []Item {
	node := at.Node
	if at.Role == cursor.Key {
		parent := r.schemaOf(ctx, at, node.Parent)
		if parent.is("array") && node.Bare && !at.InFlow && !at.Quoted {
			return withDash(slices.Concat(fieldItems(at, parent.item(), nil), valueItems(at, parent.item())))
		}
		return fieldItems(at, parent, node.Parent)
	}
	if at.isPointer() {
		return r.pointerItems(ctx, at)
	}
	if (node.Key == "apiVersion" || node.Key == "kind") && r.schemaOf(ctx, at, node.Parent).isObject() {
		return r.kindItems(ctx, at)
	}
	s := r.schemaOf(ctx, at, node)
	if node.IsItem && !at.InFlow {
		return slices.Concat(fieldItems(at, s, node), valueItems(at, s)) // after a dash comes a key or a value
	}
	return valueItems(at, s)
}

// fieldItems offers the fields that a mapping lacks, the required ones first.
func fieldItems(at cursorContext, s schema, mapping *cursor.Node) []Item {
	var required, others []Item
	for _, name := range s.fieldNames() {
		if present := mapping.Get(name); present != nil && present != at.Node {
			continue
		}
		field := s.field(name)
		item := Item{
			Label: report.Printable(name), IsField: true, Text: asYAML(at, name),
			Detail: summary(field, s.requires(name)), Documentation: documentation(field),
		}
		if hasColon := at.Role == cursor.Key && !at.Node.Bare; !hasColon && !at.Quoted {
			if item.Text += ":"; at.InFlow || !field.is("object") && !field.is("array") {
				item.Text += " "
			}
		}
		if s.requires(name) {
			required = append(required, item)
		} else {
			others = append(others, item)
		}
	}
	return append(required, others...)
}

func valueItems(at cursorContext, s schema) (items []Item) {
	values := s.enum()
	byDefault, hasDefault := s.keyword("default")
	switch {
	case len(values) > 0:
	case s.is("boolean") && !at.Quoted:
		values = []any{true, false}
	case hasDefault && isScalar(byDefault) && byDefault != "":
		values = []any{byDefault}
	}
	for _, value := range values {
		item := Item{Label: report.Printable(plain(value)), Text: asYAML(at, value)}
		if hasDefault && asJSON(value) == asJSON(byDefault) {
			item.Detail = "default"
		}
		items = append(items, item)
	}
	return items
}

// kindItems offers the kinds of the object's apiVersion, or the apiVersions of its kind.
func (r *request) kindItems(ctx context.Context, at cursorContext) (items []Item) {
	var names, unnarrowed []string
	details := map[string]string{}
	for _, kind := range r.allKinds(ctx) {
		name, other, written := kind.Kind, kind.GroupVersion().String(), at.Node.Parent.Text("apiVersion")
		if at.Node.Key == "apiVersion" {
			name, other, written = other, name, at.Node.Parent.Text("kind")
		} else if details[name] == "" {
			details[name] = other
		}
		if unnarrowed = append(unnarrowed, name); other == written {
			names, details[name] = append(names, name), other
		}
	}
	if len(names) == 0 {
		names = slices.Sorted(slices.Values(unnarrowed))
	} else if at.Node.Key == "kind" {
		slices.Sort(names)
	}
	for _, name := range slices.Compact(names) {
		items = append(items, Item{Label: report.Printable(name), Text: asYAML(at, name), Detail: report.Printable(details[name])})
	}
	return items
}

func withDash(items []Item) []Item {
	for i := range items {
		items[i].Text = "- " + items[i].Text
	}
	return items
}

// asYAML writes a scalar on one line, so that it reads back the same at the cursor.
func asYAML(at cursorContext, value any) string {
	if at.Quoted && at.quote == '\'' {
		return strings.ReplaceAll(report.Printable(plain(value)), "'", "''")
	} else if at.Quoted {
		quoted := asJSON(plain(value))
		return quoted[1 : len(quoted)-1]
	}
	written, err := yamltext.Marshal(value)
	text := strings.TrimSuffix(string(written), "\n")
	if err != nil || strings.Contains(text, "\n") || at.InFlow && strings.ContainsAny(text, ",[]{}") {
		return asJSON(value)
	}
	return text
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
