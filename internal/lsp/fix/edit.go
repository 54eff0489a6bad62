package fix

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/text/yamltext"
)

// quoteAround returns the quote that a scalar is written in, or "".
func (p fixer) quoteAround(span cursor.Span) string {
	if span.Start > 0 && span.End < len(p.text) && p.text[span.Start-1] == p.text[span.End] && strings.IndexByte(`"'`, p.text[span.End]) >= 0 {
		return string(p.text[span.End])
	}
	return ""
}

// rewrite gives a key or a scalar another string. It keeps the quotes, and adds some only if the string needs them.
func (p fixer) rewrite(span cursor.Span, value string) []Edit {
	written := inQuotes(p.quoteAround(span), value)
	if p.quoteAround(span) != "" {
		written = written[1 : len(written)-1]
	}
	return []Edit{{span, written}}
}

// inQuotes writes a string in a style of quotes. With none, it has them only if it needs them.
func inQuotes(quote, value string) string {
	switch {
	case quote == "'":
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case quote == "" && isPlainString(value):
		return value
	}
	return strconv.Quote(value)
}

// isPlainString reports whether a string reads back the same without quotes, even between brackets.
func isPlainString(value string) bool {
	written, err := yamltext.Marshal(value)
	return err == nil && string(written) == value+"\n" && !strings.ContainsAny(value, ",[]{}")
}

// renameKey does nothing if the map has the new key already.
func (p fixer) renameKey(key string) []Edit {
	if p.node.Parent.Get(key) != nil {
		return nil
	}
	return p.rewrite(p.node.KeySpan, key)
}

// addField writes a field after a scalar one, in the same style.
func (p fixer) addField(after *cursor.Node, key, value string) []Edit {
	if after == nil || after.Value == "" {
		return nil
	}
	keyQuote, valueQuote := p.quoteAround(after.KeySpan), p.quoteAround(after.ValueSpan)
	field, end := inQuotes(keyQuote, key)+": "+inQuotes(valueQuote, value), after.ValueSpan.End+len(valueQuote)
	if p.inFlow {
		return []Edit{insert(end, ", "+field)}
	}
	lineBreak := "\n"
	if bytes.Contains(p.text, []byte("\r\n")) {
		lineBreak = "\r\n"
	}
	_, column := cursor.LineAndColumn(p.text, after.KeySpan.Start-len(keyQuote))
	return []Edit{insert(p.lineEnd(end), lineBreak+strings.Repeat(" ", column-1)+field)}
}

func (p fixer) lineEnd(offset int) int {
	if i := bytes.IndexAny(p.text[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(p.text)
}

func insert(offset int, text string) Edit {
	return Edit{cursor.Span{Start: offset, End: offset}, text}
}

// scalarsUnder returns a node, or those beneath it, that have a value of one line.
func scalarsUnder(node *cursor.Node) (scalars []*cursor.Node) {
	if node == nil {
		return nil
	}
	if isScalar(node) {
		return []*cursor.Node{node}
	}
	for _, child := range node.Children {
		scalars = append(scalars, scalarsUnder(child)...)
	}
	return scalars
}

func isScalar(node *cursor.Node) bool {
	// A block scalar's value starts with its indentation.
	return node != nil && node.Value != "" && node.Value[0] != ' ' && !strings.ContainsAny(node.Value, "\r\n")
}
