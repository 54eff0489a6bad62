// Package cursor says what is at a byte offset of YAML that is being typed.
//
// Such text is seldom valid, so the package has its own lenient reader, which goes by indentation and
// never fails. It only guides an editor: verdicts come from the parser that kubectl uses.
package cursor

// Span is a range of bytes in the text. End is not part of it.
type Span struct{ Start, End int }

// Touches reports whether an offset is in the span or at its end.
func (s Span) Touches(offset int) bool { return s.Start <= offset && offset <= s.End }

// Role says what is being written at the cursor.
type Role int

const (
	// Nothing is a comment, a template's action, indentation or punctuation.
	Nothing Role = iota
	// Key is a field's name. An empty line and a bare word on a line of its own are keys.
	Key
	// Value is a scalar after a key or in a list, which may still be empty.
	Value
	// Block is the text of a block scalar. See Cursor.Inside.
	Block
)

// Cursor is what is at an offset.
type Cursor struct {
	// Document is the root of the document around the offset.
	Document         *Node
	APIVersion, Kind string
	Role             Role
	// Node is the field or list item whose key or value the cursor is on. It is nil if Role is Nothing.
	Node *Node
	// Span covers the key or the value, without quotes, and Text is what it says.
	Span   Span
	Text   string
	Quoted bool
	// InFlow is set between brackets or braces.
	InFlow bool

	text   []byte
	offset int
}

// At returns what is at an offset of text.
func At(text []byte, offset int) Cursor {
	return find(text, whole(text), 0, offset)
}

// Inside reads the block scalar that the cursor is in as YAML, as is right for an inline patch. Offsets
// stay those of the whole text. The result's Role is Nothing unless c's is Block.
func (c Cursor) Inside() Cursor {
	if c.Role != Block {
		return Cursor{}
	}
	return find(c.text, c.Span, firstIndent(c.text, c.Span), c.offset)
}

// Documents returns the root of each document of text.
func Documents(text []byte) []*Node {
	var roots []*Node
	for _, span := range split(text, whole(text), 0) {
		roots = append(roots, read(text, span, -1).Document)
	}
	return roots
}

func find(text []byte, within Span, margin, offset int) Cursor {
	for _, span := range split(text, within, margin) {
		// The end of a document is the start of a separator's line, unless the text ends there.
		if span.Touches(offset) && (offset < span.End || span.End == within.End) {
			c := read(text, span, offset)
			c.APIVersion, c.Kind = c.Document.Text("apiVersion"), c.Document.Text("kind")
			return c
		}
	}
	return Cursor{}
}
