package helm

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// origin leads from a rendered field to the value or the template's line that made it.
type origin struct {
	positions
	out *output
	// documents are those of the Result.
	documents []document

	mutex  sync.Mutex // guards the rest
	reruns *reruns
	values []value
}

func newOrigin(ctx context.Context, env *app.Env, in *install, out *output) *origin {
	return &origin{positions: positions{in, env.Workspace, out.parts}, out: out, documents: out.documents, reruns: newReruns(ctx, in, out)}
}

// withSource is a document as helm template prints it. That puts one line before its own.
func (d document) withSource() []byte {
	return []byte("# Source: " + d.template + "\n" + d.text + "\n")
}

// writer is the part of a template that wrote a field.
type writer struct {
	span
	// literal is set if the field's key is in the template's own text.
	literal bool
	// actions printed the field's line.
	actions []span
}

// Trace implements manifest.Origin.
func (o *origin) Trace(field manifest.Node, message string) manifest.Node {
	if field.Document() < 0 || field.Document() >= len(o.documents) {
		return o.Declared
	}
	field = quotedWithin(field, message)
	w, c, found := o.trace(field, message)
	if !found {
		return o.inChart(w.span)
	}
	node := o.value(c.path)
	if len(w.actions) > 0 {
		w.span = w.actions[len(w.actions)-1]
	}
	switch {
	case !node.Exists():
		return o.inChart(w.span)
	case w.literal && c.isMisused(field, message, o.isSet(c.path)):
		return o.inTemplate(w.span, c.path)
	case c.line != "" && strings.Contains(node.Text(), c.line):
		node = node.LineWith(c.line)
	}
	return o.usedAt(node, w.span)
}

// quotedWithin narrows a map down to the entry whose value a message quotes. The server may
// have copied that to a field which the map lacks, as it does from port to targetPort.
func quotedWithin(field manifest.Node, message string) manifest.Node {
	for _, entry := range field.Fields() {
		if entry.Text() != "" && upstream.QuotesValue(message, entry.Text()) {
			return entry
		}
	}
	return field
}

func (o *origin) trace(field manifest.Node, message string) (w writer, c candidate, found bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	d := o.documents[field.Document()]
	if o.reruns.outOfTime() {
		return writer{span: span{file: d.template}}, c, false
	}
	defer o.reruns.charge(time.Now(), o.reruns.spent)
	w = o.writerOf(d, field.Line()-1, field)
	if _, isTemplate := o.out.texts[d.template]; !isTemplate || w.literal && (upstream.BlamesKey(message) || field.IsMap() && len(pathOf(field)) == 0) {
		return w, c, false
	}
	ordinal := 0
	for _, earlier := range o.documents[:field.Document()] {
		if earlier.template == d.template {
			ordinal++
		}
	}
	for _, c := range o.candidates(d.template, field, w, message) {
		documents := o.reruns.probe(d.template, c)
		if documents == nil && c.exact && o.reruns.exhausted() || ordinal < len(documents) && c.explains(field, documents[ordinal]) {
			return w, c, true
		}
	}
	return w, c, false
}

// writerOf takes a line of a document, from 1. field may be the zero Node.
func (o *origin) writerOf(d document, line int, field manifest.Node) writer {
	output, isTemplate := o.out.texts[d.template]
	if !isTemplate {
		output = o.top.source(d.template) // crds/ is not rendered
	}
	start := max(strings.Index(output, strings.TrimSpace(d.text)), 0)
	lines := strings.Split(output, "\n")
	index := min(strings.Count(output[:start], "\n")+max(line, 1), len(lines)) - 1
	column, key := columnOf(field, lines[index])

	w := writer{span: o.spanAt(d.template, 1, 0)}
	if !isTemplate || !strings.Contains(o.top.source(d.template), "{{") {
		w.span, w.literal = o.spanAt(d.template, index+1, column), true
		w.width = len(key)
		return w
	}
	marked := o.reruns.linesOf(d.template)
	if marked == nil {
		return w
	}
	first, ok := marked[index].at(column)
	if !ok {
		return w
	}
	w.span, w.literal = first.span, !first.isAction
	if w.literal && first.column >= 0 {
		w.offset, w.width = w.offset+column-first.column, len(key)
	}
	for _, s := range marked[index].segments {
		// An action at the end of the line printed nothing on it, which matters only for an empty field.
		printed := s.column < len(strings.TrimRight(marked[index].text, " \r")) || field.IsScalar() && field.Text() == ""
		if s.isAction && (s == first || s.column > column && printed) {
			w.actions = append(w.actions, s.span)
		}
	}
	if next := index + 1; w.literal && len(w.actions) == 0 && next < len(marked) && (field.IsMap() || field.IsList()) {
		if s, ok := marked[next].at(len(lines[next]) - len(strings.TrimLeft(lines[next], " "))); ok && s.isAction {
			w.actions = []span{s.span}
		}
	}
	return w
}

// columnOf finds a field on its line, in bytes from 0, and returns its key if it has one.
func columnOf(field manifest.Node, line string) (column int, key string) {
	indent := len(line) - len(strings.TrimLeft(line, " -"))
	path := field.Path()
	if len(path) < 2 {
		return indent, ""
	}
	runes := []rune(line)
	column = min(len(string(runes[:min(field.Column()-1, len(runes))])), len(line))
	if !path[len(path)-2].IsList() && strings.HasPrefix(line[column:], field.Key()) {
		key = field.Key()
	}
	return column, key
}

// referenced lists the values that some actions name, as paths from the top chart's.
func (o *origin) referenced(template string, actions ...span) (paths [][]string) {
	holder, _ := o.top.holder(template)
	for _, s := range actions {
		text := o.top.source(s.file)
		if s.width <= 0 {
			text, _ = lineAround(text, s.offset)
		} else {
			text = text[s.offset:min(s.offset+s.width, len(text))]
		}
		for _, chain := range chainsIn(text) {
			if path := below(holder.scope, chain.keys...); chain.absolute && len(chain.keys) > 0 && !slices.ContainsFunc(paths, func(p []string) bool { return slices.Equal(p, path) }) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
