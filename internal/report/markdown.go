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
	lines := []string{"#### " + codeSpan(joinPresent(" in ", subject(object), object.File)), ""}
	for _, finding := range object.Findings {
		label := level(finding.Severity, "info")
		if finding.Severity == Error {
			label = "**" + label + "**"
		}
		line, _ := position(object, finding)
		if finding.File != "" {
			label += ", " + codeSpan(finding.File)
		}
		if line > 0 {
			label += fmt.Sprintf(", line %d", line)
		}
		lines = append(lines, fmt.Sprintf("- %s: %s", label, codeSpan(describe(Object{}, finding))))
		if finding.Hint != "" {
			lines = append(lines, "  - "+codeSpan(finding.Hint))
		}
		for _, line := range describeRelated(finding) {
			lines = append(lines, "  - see "+codeSpan(line))
		}
	}
	return writeLines(w.out, append(lines, ""))
}

func (w *markdownWriter) Close(outcome Outcome) error {
	var lines []string
	for _, review := range outcome.Reviews {
		lines = append(lines, "> "+codeSpan(review.Message), "")
	}
	return writeLines(w.out, append(lines, summaryLine(outcome)))
}

// codeSpan is the one place in Markdown where nothing is markup, a link or a mention.
func codeSpan(text string) string {
	text = cmp.Or(escapeWithinLine(text), " ")
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if fence := strings.Repeat("`", longest+1); longest > 0 {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}
