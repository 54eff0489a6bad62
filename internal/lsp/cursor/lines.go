package cursor

import "bytes"

// whole returns the span of text after its byte order mark.
func whole(text []byte) Span {
	return Span{len(text) - len(bytes.TrimPrefix(text, []byte("\ufeff"))), len(text)}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }
func isBreak(c byte) bool { return c == '\n' || c == '\r' }

// line is the rest of a line: where it starts, where its content starts, and where its line break starts.
type line struct{ start, content, end int }

func (l line) isBlank() bool { return l.content == l.end }
func (l line) indent() int   { return l.content - l.start }

func lineAt(text []byte, start int) line {
	l := line{start: start, content: skipSpace(text, start)}
	for l.end = l.content; l.end < len(text) && !isBreak(text[l.end]); {
		l.end++
	}
	return l
}

// after returns the start of the line that follows the one that ends at end. It is past the text if there is none.
func after(text []byte, end int) int {
	if hasPrefix(text, end, "\r\n") {
		return end + 2
	}
	return end + 1
}

func skipSpace(text []byte, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

func hasPrefix(text []byte, at int, prefix string) bool {
	return at+len(prefix) <= len(text) && string(text[at:at+len(prefix)]) == prefix
}

// endsWord reports whether white space or the end of the text is at an offset.
func endsWord(text []byte, at int) bool {
	return at >= len(text) || isSpace(text[at]) || isBreak(text[at])
}

func firstIndent(text []byte, within Span) int {
	text = text[:within.End]
	for at := within.Start; at < len(text); {
		l := lineAt(text, at)
		if !l.isBlank() {
			return l.indent()
		}
		at = after(text, l.end)
	}
	return 0
}

// split returns the documents between the separators that are indented by margin.
func split(text []byte, within Span, margin int) (documents []Span) {
	text = text[:within.End]
	start := within.Start
	for at := start; at < len(text); {
		l := lineAt(text, at)
		at = after(text, l.end)
		isMarker := hasPrefix(text, l.content, "---") || hasPrefix(text, l.content, "...")
		if isMarker && l.indent() == margin && endsWord(text, l.content+3) {
			if l.start > start {
				documents = append(documents, Span{start, l.start})
			}
			start = at
		}
	}
	if start <= len(text) {
		documents = append(documents, Span{start, len(text)})
	}
	return documents
}
