package cursor

import (
	"bytes"
	"strings"
)

// scalar is a key or a value on one line.
type scalar struct {
	// span leaves out the quotes, and end is after them.
	span   Span
	end    int
	quoted bool
	// colon is the offset of the colon that makes it a key, or -1.
	colon int
}

// scan reads the scalar at an offset. A plain one ends at a key's colon only if mayBeKey is set.
func (r *reader) scan(at int, inFlow, mayBeKey bool) scalar {
	if at < len(r.text) && (r.text[at] == '"' || r.text[at] == '\'') {
		return r.scanQuoted(at, inFlow)
	}
	s := scalar{span: Span{at, at}, colon: -1}
	for i := at; i < len(r.text) && !isBreak(r.text[i]); {
		c := r.text[i]
		if hasPrefix(r.text, i, "{{") {
			i = r.skipAction(i)
			s.span.End = i
			continue
		}
		if c == '#' && (i == at || isSpace(r.text[i-1])) || inFlow && isFlowMark(c) {
			break
		}
		if c == ':' && mayBeKey && (endsWord(r.text, i+1) || inFlow && isFlowMark(r.text[i+1])) {
			s.colon = i
			break
		}
		if i++; !isSpace(c) {
			s.span.End = i
		}
	}
	s.end = s.span.End
	return s
}

func (r *reader) scanQuoted(at int, inFlow bool) scalar {
	quote, i := r.text[at], at+1
	for ; i < len(r.text) && !isBreak(r.text[i]); i++ {
		switch {
		case hasPrefix(r.text, i, "{{"):
			i = r.skipAction(i) - 1
		case quote == '\'' && hasPrefix(r.text, i, "''"), quote == '"' && (hasPrefix(r.text, i, `\"`) || hasPrefix(r.text, i, `\\`)):
			i++
		case r.text[i] == quote:
			s := scalar{span: Span{at + 1, i}, end: i + 1, quoted: true, colon: -1}
			if next := skipSpace(r.text, s.end); hasPrefix(r.text, next, ":") && (inFlow || endsWord(r.text, next+1)) {
				s.colon = next
			}
			return s
		}
	}
	return scalar{span: Span{at + 1, i}, end: i, quoted: true, colon: -1}
}

// skipAction returns the end of the template action at an offset, or of its line if that comes first.
func (r *reader) skipAction(at int) int {
	end := at + 2
	for end < len(r.text) && !isBreak(r.text[end]) && !bytes.HasSuffix(r.text[at:end], []byte("}}")) {
		end++
	}
	r.inAction = r.inAction || at < r.offset && r.offset < end
	return end
}

// skipProperties passes over an anchor and a tag.
func (r *reader) skipProperties(at int) int {
	for at < len(r.text) && (r.text[at] == '&' || r.text[at] == '!') {
		for !endsWord(r.text, at) {
			at++
		}
		at = skipSpace(r.text, at)
	}
	return at
}

func isFlowMark(c byte) bool { return strings.IndexByte(",[]{}", c) >= 0 }

func (r *reader) textOf(span Span) string { return string(r.text[span.Start:span.End]) }
