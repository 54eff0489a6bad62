package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
)

// style is the parameters of a terminal's "select graphic rendition" sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "36"
)

// textWriter writes for people: each finding with its source line and a caret.
type textWriter struct {
	out      io.Writer
	color    bool
	verbose  bool
	headings bool
}

func (w *textWriter) Write(object Object) error {
	var lines []string
	if w.verbose && (object.Status == Skipped || object.Status == Unchecked || object.Reason != "") {
		lines = append(lines, w.headline(location(object, Finding{}), faint, string(object.Status),
			joinPresent(": ", subject(object), object.Reason)))
	}
	if w.headings && len(object.Findings) > 0 {
		lines = append(lines, w.paint(bold, escapeWithinLine(joinPresent(": ", subject(object), countsOf(object)))), "")
		object = Object{File: object.File, Line: object.Line, Findings: object.Findings}
	}
	for _, finding := range object.Findings {
		lines = append(lines, w.findingLines(object, finding)...)
		for _, line := range describeRelated(finding) {
			lines = append(lines, "      see "+escapeWithinLine(line))
		}
		lines = append(lines, "")
	}
	return writeLines(w.out, lines)
}

func (w *textWriter) Close(outcome Outcome) error {
	lines := w.reviewLines(outcome.Reviews)
	verdict := green
	if outcome.Summary.Invalid > 0 {
		verdict = red
	} else if outcome.Summary.Unchecked > 0 {
		verdict = yellow
	}
	return writeLines(w.out, append(lines, w.paint(verdict, summaryLine(outcome))))
}

func (w *textWriter) findingLines(object Object, finding Finding) []string {
	emphasis := cmp.Or(map[Severity]style{Warning: yellow, Info: green}[finding.Severity], red)
	if !w.verbose {
		finding.Message = shorten(finding.Message)
	}
	lines := []string{w.headline(location(object, finding), emphasis, level(finding.Severity, "info"), describe(object, finding))}
	hint := w.paint(cyan, escapeWithinLine(finding.Hint))

	if finding.Excerpt != "" && finding.Line > 0 {
		source := newExcerpt(finding.Excerpt, finding.Column, finding.Width)
		number := fmt.Sprintf("%5d", finding.Line)
		lines = append(lines, w.paint(faint, number+" |")+" "+source.text)
		if finding.Column > 0 {
			gutter := w.paint(faint, strings.Repeat(" ", len(number))+" |")
			carets := strings.Repeat(" ", source.indent) + w.paint(emphasis, strings.Repeat("^", source.carets))
			return append(lines, joinPresent(" ", gutter, carets, hint))
		}
	}
	if hint != "" {
		lines = append(lines, "      hint: "+hint)
	}
	return lines
}

// shorten cuts the middle out of a message that quotes a whole object. The
// reason is at one end or the other.
func shorten(message string) string {
	const kept = 250
	runes := []rune(message)
	if len(runes) <= 3*kept {
		return message
	}
	return string(runes[:kept]) + " [... -v shows it all ...] " + string(runes[len(runes)-kept:])
}

func (w *textWriter) headline(where string, emphasis style, label, message string) string {
	return w.paint(bold, Printable(where+":")) + " " + joinPresent(": ", w.paint(emphasis, label), escapeWithinLine(message))
}

func (w *textWriter) paint(s style, text string) string {
	if !w.color || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// WriteProblems writes findings and reviews as text with no summary, beside another output.
func WriteProblems(out io.Writer, objects []Object, reviews []Review) error {
	w := &textWriter{out: out}
	for _, object := range objects {
		if err := w.Write(object); err != nil {
			return err
		}
	}
	return writeLines(out, w.reviewLines(reviews))
}

func (w *textWriter) reviewLines(reviews []Review) (lines []string) {
	for _, review := range reviews {
		lines = append(lines, w.paint(yellow, "review:")+" "+escapeWithinLine(review.Message))
	}
	return lines
}
