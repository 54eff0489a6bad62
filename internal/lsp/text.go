package lsp

import (
	"bytes"
	"slices"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"
)

// text converts between byte offsets and the protocol's positions. It does not change.
type text struct {
	content  []byte
	encoding protocol.PositionEncodingKind
	// lines has the offset at which each begins. LF, CRLF and CR end a line.
	lines []int
}

func newText(content []byte, encoding protocol.PositionEncodingKind) *text {
	if content == nil { // a Checker takes nil for no unsaved text
		content = []byte{}
	}
	t := &text{content: content, encoding: encoding, lines: []int{0}}
	for i, b := range content {
		if b == '\n' || b == '\r' && (i+1 == len(content) || content[i+1] != '\n') {
			t.lines = append(t.lines, i+1)
		}
	}
	return t
}

// line returns the offsets of a line, from 0, without its ending. Past the last line both are the end of the text.
func (t *text) line(number int) (start, end int) {
	if number >= len(t.lines) {
		return len(t.content), len(t.content)
	}
	start, end = t.lines[number], len(t.content)
	if number+1 < len(t.lines) {
		end = t.lines[number+1]
	}
	return start, start + len(bytes.TrimRight(t.content[start:end], "\r\n"))
}

// first returns the size of the first character of some text, in bytes and in the encoding's units.
func (t *text) first(content []byte) (size, units int) {
	r, size := utf8.DecodeRune(content)
	if t.encoding == protocol.PositionEncodingKindUTF8 {
		return size, size
	}
	return size, utf16.RuneLen(r)
}

// offset takes a position past the end of its line for that end, and one within a character for its start.
func (t *text) offset(p protocol.Position) int {
	offset, end := t.line(int(p.Line))
	for left := int(p.Character); offset < end; {
		size, units := t.first(t.content[offset:end])
		if left -= units; left < 0 {
			break
		}
		offset += size
	}
	return offset
}

func (t *text) position(offset int) protocol.Position {
	number := max(sort.SearchInts(t.lines, offset+1)-1, 0)
	at, end := t.line(number)
	character := 0
	for at < min(offset, end) {
		size, units := t.first(t.content[at:end])
		at, character = at+size, character+units
	}
	return protocol.Position{Line: uint32(number), Character: uint32(character)}
}

func (t *text) rangeOf(start, end int) protocol.Range {
	return protocol.Range{Start: t.position(start), End: t.position(end)}
}

func (t *text) replace(r protocol.Range, with string) *text {
	start, end := t.offset(r.Start), t.offset(r.End)
	return newText(slices.Concat(t.content[:min(start, end)], []byte(with), t.content[max(start, end):]), t.encoding)
}

// span is the range of a finding's position: a line and a column from 1, and a width, in characters.
// Without a column it begins with the line's content, and without a width it goes to the line's end.
func (t *text) span(line, column, width int) protocol.Range {
	start, end := t.line(max(line, 1) - 1)
	start = max(start, t.markLength()) // findings do not count the mark
	if column > 0 {
		start = t.advance(start, end, column-1)
	} else {
		start = end - len(bytes.TrimLeft(t.content[start:end], " \t"))
	}
	if width > 0 {
		end = t.advance(start, end, width)
	}
	return t.rangeOf(start, end)
}

func (t *text) advance(offset, end, characters int) int {
	for ; characters > 0 && offset < end; characters-- {
		_, size := utf8.DecodeRune(t.content[offset:end])
		offset += size
	}
	return offset
}

// markLength is that of the byte order mark, if there is one.
func (t *text) markLength() int {
	return len(t.content) - len(bytes.TrimPrefix(t.content, []byte("\uFEFF")))
}

// validText makes text from a file fit for JSON.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
