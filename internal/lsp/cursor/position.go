package cursor

import "unicode/utf8"

// Line returns the span of a finding's line, which counts from 1, without its line break.
func Line(text []byte, number int) (_ Span, ok bool) {
	for at := whole(text).Start; at <= len(text) && number > 0; number-- {
		l := lineAt(text, at)
		if number == 1 {
			return Span{l.start, l.end}, true
		}
		at = after(text, l.end)
	}
	return Span{}, false
}

// Column returns the offset of a finding's column, which counts characters from 1, in the span of a line.
func (s Span) Column(text []byte, column int) int {
	at := s.Start
	for ; column > 1 && at < s.End; column-- {
		_, size := utf8.DecodeRune(text[at:s.End])
		at += size
	}
	return at
}

// LineAndColumn is the reverse of Line and Column.
func LineAndColumn(text []byte, offset int) (number, column int) {
	offset = min(offset, len(text))
	for at := whole(text).Start; ; {
		number++
		next := after(text, lineAt(text, at).end)
		if offset < next {
			return number, utf8.RuneCount(text[min(at, offset):offset]) + 1
		}
		at = next
	}
}
