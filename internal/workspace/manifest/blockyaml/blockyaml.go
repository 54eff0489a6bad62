// Package blockyaml reads the plain YAML that nearly all manifests are, much faster than a full parser.
//
// It gives the values that the server gets from kubectl: map[string]any, []any, string, int64,
// float64, bool and nil. It reports no errors. On anchors, tags, repeated keys, keys that are not
// strings, mistakes and whatever else is rare, it gives up, and the caller asks kubectl's parser.
package blockyaml

import (
	"bytes"
	"encoding/binary"
	"sync"
	"unicode/utf8"
)

const (
	maxDepth    = 200  // well below any limit of the callers
	maxKeyBytes = 1000 // the parser looks 1024 characters ahead for a key's colon
)

// Parse returns the value of one document, or false if it gives up.
func Parse(text []byte) (value any, ok bool) {
	if !isPrintable(text) {
		return nil, false
	}
	return scan(text, nil)
}

// Fields names the keys to read in a map, or in each map of a list. Nil stands for all of a value.
type Fields map[string]Fields

// Pick is like Parse, but leaves out the entries of block maps that fields does not name.
// It skips them by their indentation, so success does not mean that the text is valid.
func Pick(text []byte, fields Fields) (value any, ok bool) {
	if bytes.IndexByte(text, '\r') >= 0 {
		return nil, false
	}
	return scan(text, fields)
}

// isPrintable refuses what YAML forbids, byte order marks, and line breaks other than a line feed.
func isPrintable(text []byte) bool {
	const ones = 0x0101010101010101
	for len(text) > 0 {
		if len(text) >= 8 { // eight bytes at a time, if all are from ' ' to '~' or line feeds
			word := binary.LittleEndian.Uint64(text)
			notLineFeed := word ^ '\n'*ones + 0x7f*ones
			if (word|(word+ones)|^(word+0x60*ones)&notLineFeed)&(0x80*ones) == 0 {
				text = text[8:]
				continue
			}
		}
		r, size := utf8.DecodeRune(text)
		if r < ' ' && r != '\n' && r != '\t' || r > '~' && r < 0xa0 || r == utf8.RuneError && size == 1 ||
			r == '\u2028' || r == '\u2029' || r == '\ufeff' || r == '\ufffe' || r == '\uffff' {
			return false
		}
		text = text[size:]
	}
	return true
}

// A scanner's methods that read a block value leave it at the content of the next line.
// Their parent is the indentation of the map or list that holds the value.
type scanner struct {
	text   []byte // ends in a line feed, which stops every loop
	pos    int
	indent int // of the current line's content; -1 at the end of the text
	depth  int
	gaveUp bool

	items  []any  // of the lists that are open
	buffer []byte // for a scalar that is not one piece of the text
	recent [1024]any
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func scan(text []byte, fields Fields) (value any, ok bool) {
	s := scanners.Get().(*scanner)
	defer func() { s.text = nil; scanners.Put(s) }()
	if !bytes.HasSuffix(text, []byte("\n")) {
		return nil, false
	}
	s.text, s.gaveUp = text, false
	if s.findContent(0); s.indent >= 0 {
		value = s.node(-1, fields)
	}
	// A line that fits no open map or list has ended them all, and is left over.
	if s.gaveUp || s.indent >= 0 {
		return nil, false
	}
	return value, true
}

// giveUp moves to the end of the text, so that every caller returns.
func (s *scanner) giveUp() { s.pos, s.indent, s.gaveUp = len(s.text)-1, -1, true }

func (s *scanner) afterSpaces(i int) int {
	text := s.text
	for text[i] == ' ' {
		i++
	}
	return i
}

func (s *scanner) lineEnd(i int) int { return i + bytes.IndexByte(s.text[i:], '\n') }

func (s *scanner) isBlank(i int) bool { return s.text[i] == ' ' || s.text[i] == '\n' }

func (s *scanner) atDash() bool { return s.text[s.pos] == '-' && s.isBlank(s.pos+1) }

// atLineEnd skips spaces, and reports whether no more than a comment follows.
func (s *scanner) atLineEnd() bool {
	s.pos = s.afterSpaces(s.pos)
	return s.text[s.pos] == '\n' || s.text[s.pos] == '#'
}

// nextLine leaves a line that must have no more content.
func (s *scanner) nextLine() {
	if s.atLineEnd() {
		s.findContent(s.lineEnd(s.pos) + 1)
	} else {
		s.giveUp()
	}
}

// findContent skips blank lines and comments, from the start of a line.
func (s *scanner) findContent(line int) {
	for ; line < len(s.text); line = s.lineEnd(s.pos) + 1 {
		if s.pos = line; s.atLineEnd() {
			continue
		}
		s.indent = s.pos - line
		if rest := s.text[line:]; s.indent == 0 && len(rest) > 3 && (string(rest[:3]) == "---" || string(rest[:3]) == "...") {
			s.giveUp()
		}
		return
	}
	s.pos, s.indent = len(s.text)-1, -1
}
