package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes users' text safe for one line of a terminal or a CI log.
// Controls, invisible characters and bytes that are not UTF-8 are spelt as in
// a Go string, and a backslash breaks what a CI runner would take for a
// command. Apply it to a whole line: harmless parts can join into a command.
func Printable(s string) string {
	s = escapeWithinLine(s)
	if rest := strings.TrimLeftFunc(s, unicode.IsSpace); strings.HasPrefix(rest, "::") {
		return s[:len(s)-len(rest)] + `\` + rest
	}
	return s
}

// escapeWithinLine is Printable for text that does not start a line. The
// result for a prefix of s is a prefix of the result for s, which carets rely on.
func escapeWithinLine(s string) string {
	var escaped strings.Builder
	escaped.Grow(len(s))
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&escaped, `\x%02x`, s[i])
		case !unicode.IsGraphic(r):
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		case opensCommand(s[:i], r):
			escaped.WriteString(`\[`)
		default:
			escaped.WriteRune(r)
		}
		i += size
	}
	return escaped.String()
}

// opensCommand reports whether r completes the "##[" or "##vso[" that GitHub's
// and Azure's runners obey anywhere in a line.
func opensCommand(before string, r rune) bool {
	return r == '[' && (strings.HasSuffix(before, "##") || strings.HasSuffix(before, "##vso"))
}
