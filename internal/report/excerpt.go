package report

import (
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const (
	// excerptLength is the most characters of a source line that are shown.
	excerptLength = 100
	// excerptLead is how many of them come before the marked part of a cut line.
	excerptLead = 30
	ellipsis    = "..."
)

// excerpt is a source line ready for a terminal, with the marked part measured in cells.
type excerpt struct {
	text           string
	indent, carets int
}

// newExcerpt shows width characters of line, from column on, in their context.
func newExcerpt(line string, column, width int) excerpt {
	line = strings.TrimRight(line, "\r\n")
	length := utf8.RuneCountInString(line)
	markStart := min(max(column, 1)-1, length)
	markEnd := markStart + min(max(width, 1), length-markStart)

	start := 0
	if markEnd > excerptLength {
		start = max(min(markStart-excerptLead, length-excerptLength), 0)
	}
	end := min(start+excerptLength, length)

	window := line[byteOffset(line, start):]
	shownUpTo := func(index int) string {
		// Spaces stand in for tabs, whose width depends on the terminal.
		shown := escapeWithinLine(strings.ReplaceAll(window[:byteOffset(window, index-start)], "\t", "    "))
		if start > 0 {
			return ellipsis + shown
		}
		return shown
	}

	text := shownUpTo(end)
	if end < length {
		text += ellipsis
	}
	indent := uniseg.StringWidth(shownUpTo(markStart))
	carets := uniseg.StringWidth(shownUpTo(min(markEnd, end))) - indent
	return excerpt{text: text, indent: indent, carets: max(carets, 1)}
}

// byteOffset is where the character of that index starts, or the end of s.
func byteOffset(s string, index int) int {
	for offset := range s {
		if index == 0 {
			return offset
		}
		index--
	}
	return len(s)
}
