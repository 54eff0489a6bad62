// Package fix turns a finding's advice into edits of the text.
//
// A finding may be placed on a line that only leads to the wrong value, such as a template's.
// So each fix first finds in the text what the finding is about, and is not offered without it.
package fix

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/report"
)

// Fix is one way to put a finding right.
type Fix struct {
	Title string
	// Edits are in order, and do not overlap.
	Edits []Edit
}

// Edit replaces a span of bytes.
type Edit struct {
	cursor.Span
	Text string
}

// For returns the fixes for a finding, the likeliest first. text is that of the finding's file, as it was checked.
func For(finding report.Finding, text []byte) []Fix {
	p, ok := locate(finding, text)
	if !ok {
		return nil
	}
	fixes := slices.Concat(p.spellingFixes(), p.choiceFixes(), p.quotingFixes())
	return slices.DeleteFunc(fixes, func(f Fix) bool { return len(f.Edits) == 0 })
}

// fixer holds a finding and the text that it points at.
type fixer struct {
	report.Finding
	text   []byte
	offset int
	// node is the field or list item there. It is nil if there is none.
	node *cursor.Node
	// block is the block scalar around the finding, or nil.
	block  *cursor.Node
	inFlow bool
}

func locate(finding report.Finding, text []byte) (p fixer, ok bool) {
	line, ok := cursor.Line(text, finding.Line)
	if !ok || finding.Excerpt != "" && finding.Excerpt != string(text[line.Start:line.End]) {
		return p, false
	}
	p = fixer{Finding: finding, text: text, offset: line.Column(text, finding.Column)}
	// A position is that of a map's brace or a scalar's quote.
	start := p.offset
	for start < line.End && strings.IndexByte(`{"' `, text[start]) >= 0 && !strings.HasPrefix(string(text[start:min(start+2, line.End)]), "{{") {
		start++
	}
	at := cursor.At(text, start)
	if at.Role == cursor.Block {
		p.block, at = at.Node, at.Inside()
	}
	p.node, p.inFlow = at.Node, at.InFlow
	return p, true
}

// isNamedByField reports whether the node's key is the last step of the finding's field.
func (p fixer) isNamedByField() bool {
	key := p.node.Key
	return key != "" && (p.Field == key || strings.HasSuffix(p.Field, "."+key) || strings.HasSuffix(p.Field, "["+key+"]"))
}
