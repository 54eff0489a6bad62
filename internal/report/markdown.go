package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
)

// markdownWriter writes for a pull request: a list of findings under each object.
type markdownWriter struct {
	out io.Writer
}

func (w *markdownWriter) Write(object Object) error {
	if len(object.Findings) == 0 {
		return nil
	}
	lines := []string{"#### " + CodeSpan(joinPresent(" in ", subject(object), object.File)), ""}
	for _, finding := range object.Findings {
		label := level(finding.Severity, "info")
		if finding.Severity == Error {
			label = "**" + label + "**"
		}
		line, _ := position(object, finding)
		if finding.File != "" {
			label += ", " + CodeSpan(finding.File)
		}
		if line > 0 {
			label += fmt.Sprintf(", line %d", line)
		}
		lines = append(lines, fmt.Sprintf("- %s: %s", label, CodeSpan(describe(Object{}, finding))))
		if finding.Hint != "" {
			lines = append(lines, "  - "+CodeSpan(finding.Hint))
		}
		for _, line := range describeRelated(finding) {
			lines = append(lines, "  - see "+CodeSpan(line))
		}
	}
	return writeLines(w.out, append(lines, ""))
}

func (w *markdownWriter) Close(outcome Outcome) error {
	var lines []string
	for _, review := range outcome.Reviews {
		lines = append(lines, "> "+CodeSpan(review.Message), "")
	}
	return writeLines(w.out, append(lines, summaryLine(outcome)))
}

// CodeSpan is the one place in Markdown where nothing is markup, a link or a mention.
func CodeSpan(text string) string {
	text = cmp.Or(escapeWithinLine(text), " ")
	longest := longestBackticks(text)
	if fence := strings.Repeat("`", longest+1); longest > 0 {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

// CodeBlock sets lines as code, behind a fence that none of them can close.
func CodeBlock(language, lines string) string {
	fence := strings.Repeat("`", max(longestBackticks(lines)+1, 3))
	return fence + language + "\n" + lines + fence + "\n"
}

func longestBackticks(text string) (longest int) {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}
