package manifest

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	yaml "go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/report"
)

// Origin leads from a rendered object back to the files that it was made from.
// It is asked only for findings, and from several goroutines.
type Origin interface {
	// Trace returns where a field of a rendered document was written. The result may
	// itself be rendered. message is the finding's, and helps to choose within a map.
	// For text that does not parse, field has only a line.
	Trace(field Node, message string) Node
}

// Rendered returns a file of documents that a tool made. Its positions come from origin.
// An empty document comes first, so that a file with no others still has a place among documents.
func Rendered(path, relative string, documents [][]byte, origin Origin) *File {
	f := &File{Path: path, Relative: relative, named: true, rendered: true, origin: origin}
	f.documents = []Document{{File: f, Line: 1, number: -1}}
	for i, text := range documents {
		f.Size += int64(len(text))
		f.documents = append(f.documents, Document{File: f, Text: text, Line: 1, number: i, isJSON: jsonObjectStart().Match(text) && json.Valid(text)})
	}
	return f
}

// Copies is the Origin of documents that were taken as they are from other files, which may be rendered.
type Copies []Document

// Trace implements Origin.
func (c Copies) Trace(field Node, _ string) Node {
	original := newSource(c[field.Document()])
	original.secret = field.source.secret
	var parent *Node
	for _, step := range field.Path() {
		step.source, step.parent = original, parent
		parent = &step
	}
	return *parent
}

// original follows Copies as far as they lead.
func (d Document) original() Document {
	if copies, ok := d.File.origin.(Copies); ok && d.Text != nil {
		return copies[d.number].original()
	}
	return d
}

// NodeAt stands for a position that is not in YAML, such as a line of a template.
func NodeAt(position report.Position) Node { return Node{position: &position} }

// WholeFile stands for a string that is all of a file's text. The YAML within it has that file's positions.
func WholeFile(name string) Node {
	node := NodeAt(report.Position{File: name, Line: 1})
	node.isWholeFile = true
	return node
}

// WithRelated returns the node with one more related position.
func (n Node) WithRelated(position report.Position, message string) Node {
	n.related = n.related.With(position, message)
	return n
}

// Document counts a rendered file's documents from 0, and returns the number of the node's.
func (n Node) Document() int { return n.source.document.number }

// Line is the node's line within its document.
func (n Node) Line() int {
	if n.label == nil {
		return 1
	}
	return n.label.Line
}

// Column is the node's column on that line, in characters from 1.
func (n Node) Column() int {
	if n.label == nil {
		return 1
	}
	return max(n.label.Column, 1)
}

// Written follows origins until it reaches one of the user's files.
func (n Node) Written(message string) Node {
	for n.source != nil && n.source.document.File.IsRendered() {
		from := n.source.document.File.origin.Trace(n, message)
		from.related, from.secret = from.related.Join(n.related), from.secret || n.secret || n.source.secret
		n = from
	}
	return n
}

// Position returns where the node was written: at its key or, in a list, at the item.
func (n Node) Position() (p report.Position) {
	switch n = n.Written(""); {
	case n.position != nil:
		p = *n.position
	case n.source == nil:
	case n.source.outer != nil:
		p = n.source.inOuterFile(n.source.at(n.label))
	default:
		p = n.source.at(n.label)
		p.File = n.source.document.File.Path
	}
	if p.Related = p.Related.Join(n.related); n.secret {
		p.Excerpt = ""
	}
	return p
}

// inOuterFile turns a position in a string's text into one in the file that holds the string.
func (s *source) inOuterFile(inner report.Position) report.Position {
	outer := s.outer.Written("")
	if outer.isWholeFile {
		inner.File = outer.position.File
		outer.position = &inner
		return outer.Position()
	}
	if outer.Text() == s.outer.Text() {
		scalar := resolveAlias(outer.value)
		at := yaml.Node{Kind: yaml.ScalarNode, Line: scalar.Line, Column: scalar.Column, Value: strings.Repeat(" ", inner.Width)}
		switch {
		case scalar.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
			first := outer.source.lineText(scalar.Line + 1)
			at.Line, at.Column = scalar.Line+inner.Line, len(first)-len(strings.TrimLeft(first, " "))+inner.Column
		case inner.Line == 1:
			at.Column += inner.Column
		}
		outer.label = &at
	}
	outer.secret = outer.secret || inner.Excerpt == ""
	return outer.Position()
}

// traceFindings moves the findings about a rendered document's text to where that text was written.
func (o *Object) traceFindings() {
	for i, finding := range o.Findings {
		node := o.source.root()
		if field, found := o.Find(finding.Field); found && finding.Field != "" {
			node = field
		} else {
			node.label = &yaml.Node{Line: finding.Line, Column: finding.Column}
		}
		o.Findings[i] = finding.At(node.Written(finding.Message).Position())
		if finding.Rule == RuleDuplicateKey {
			o.Findings[i].Hint = "keep one of the two" // the first one's line is not a line of any file
		}
	}
}

// LineWith narrows a string of several lines down to the first line that holds a text.
func (n Node) LineWith(text string) Node {
	n = n.Written("")
	before, _, found := strings.Cut(n.Text(), text)
	if scalar := resolveAlias(n.value); found && scalar.Style&yaml.LiteralStyle != 0 {
		line := scalar.Line + 1 + strings.Count(before, "\n")
		lead, _, _ := strings.Cut(n.source.lineText(line), text)
		n.label = &yaml.Node{Kind: yaml.ScalarNode, Line: line, Column: utf8.RuneCountInString(lead) + 1, Value: text}
	}
	return n
}
