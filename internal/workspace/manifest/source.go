package manifest

import (
	"bytes"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/report"
)

// maxExcerptBytes keeps a minified file's one line out of every finding.
const maxExcerptBytes = 2048

// source is a document's text and what is learnt about it, shared by its objects.
// Lines and nodes are worked out only when a position is asked for.
type source struct {
	document  Document
	text      []byte
	startLine int
	template  string
	// outer is the string that holds the text, if it is embedded in another document.
	outer *Node

	// These are settled before the objects are handed out.
	hasAliases, mayRepeatKeys, isSOPS bool
	secret                            bool // no line may be shown

	lines func() []line
	tree  func() *yaml.Node // nil if the text does not parse

	mutex sync.Mutex // guards index
	index index
}

// line is a line as YAML counts them. Editors do not break at NEL, LS and PS, so one of theirs can be several.
type line struct {
	offset int    // in the document
	number int    // in the file
	column int    // runes before it on the file's line
	text   string // the file's whole line, as far as it is in the document
}

func newSource(d Document) *source {
	s := &source{document: d, text: d.Text, startLine: d.startLine(), template: d.Template()}
	s.lines = sync.OnceValue(s.findLines)
	s.tree = sync.OnceValue(s.parseTree)
	return s
}

func (s *source) findLines() []line {
	var lines []line
	text, number, column := string(s.text), max(s.document.Line, 1), s.document.column
	for offset := 0; offset < len(text) || len(lines) == 0; number, column = number+1, 0 {
		whole := text[offset:]
		if end := strings.IndexAny(whole, "\r\n"); end >= 0 {
			whole = whole[:end]
		}
		lines = append(lines, line{offset, number, column, whole})
		for i, r := range whole {
			if column++; !s.document.isJSON && (r == '\u0085' || r == '\u2028' || r == '\u2029') {
				lines = append(lines, line{offset + i + utf8.RuneLen(r), number, column, whole})
			}
		}
		if offset += len(whole); strings.HasPrefix(text[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return lines
}

// line takes a number in the document, and gives the nearest line that there is.
func (s *source) line(number int) line {
	lines := s.lines()
	return lines[min(max(number, 1), len(lines))-1]
}

func (s *source) lineText(number int) string { return s.line(number).text }

func (s *source) position(l line, column, width int) report.Position {
	p := report.Position{Line: l.number, Column: l.column + column, Width: max(width, 1)}
	isPartial := s.document.column > 0 && l.number == s.document.Line
	if !s.secret && !isPartial && len(l.text) <= maxExcerptBytes && utf8.ValidString(l.text) && !QuotesSecret(l.text) {
		p.Excerpt = l.text
	}
	return p
}

// start is the position of the document's content.
func (s *source) start() report.Position {
	offset := contentOffset(s.text)
	if len(s.text) > MaxDocumentBytes { // not worth a table of lines
		return report.Position{Line: s.startLine, Column: offset - bytes.LastIndexByte(s.text[:offset], '\n'), Width: 1}
	}
	return s.atOffset(offset)
}

func (s *source) atOffset(offset int) report.Position {
	offset = min(max(offset, 0), len(s.text))
	lines := s.lines()
	l := lines[sort.Search(len(lines), func(i int) bool { return lines[i].offset > offset })-1]
	return s.position(l, utf8.RuneCount(s.text[l.offset:offset])+1, 1)
}

// atLine spans a line's content, for errors that come without a column.
func (s *source) atLine(number int) report.Position {
	l := s.line(number)
	l.column = 0
	content := strings.TrimLeft(l.text, " ")
	return s.position(l, len(l.text)-len(content)+1, utf8.RuneCountInString(strings.TrimRight(content, " ")))
}

// at spans a key or a scalar; of a block map it spans the first key.
func (s *source) at(node *yaml.Node) report.Position {
	if node == nil {
		return s.start()
	}
	if node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0 && len(node.Content) > 0 {
		node = node.Content[0]
	}
	width := 1
	switch {
	case node.Kind == yaml.AliasNode:
		width += len(node.Value)
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		width = utf8.RuneCountInString(node.Value) + len(`""`)
	case isPlain(node):
		width = utf8.RuneCountInString(node.Value)
	}
	p := s.position(s.line(node.Line), node.Column, width)
	if p.Excerpt != "" { // a scalar can go on for several lines
		p.Width = max(min(p.Width, utf8.RuneCountInString(p.Excerpt)-p.Column+1), 1)
	}
	return p
}
