package report

import (
	"fmt"
	"io"
	"strings"
)

var (
	githubData     = strings.NewReplacer("%", "%25", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// githubWriter writes GitHub Actions workflow commands, which become annotations.
type githubWriter struct {
	out io.Writer
}

func (w *githubWriter) Write(object Object) error {
	var lines []string
	for _, finding := range object.Findings {
		// The job's log shows the message alone, so it repeats the location.
		message := Printable(location(object, finding) + ": " + describe(object, finding))
		if finding.Hint != "" {
			message += "\nhint: " + escapeWithinLine(finding.Hint)
		}
		for _, line := range describeRelated(finding) {
			message += "\nsee " + escapeWithinLine(line)
		}
		lines = append(lines, fmt.Sprintf("::%s %s::%s",
			level(finding.Severity, "notice"), annotationProperties(object, finding), githubData.Replace(message)))
	}
	return writeLines(w.out, lines)
}

func (w *githubWriter) Close(outcome Outcome) error {
	var lines []string
	for _, review := range outcome.Reviews {
		lines = append(lines, "::notice title=crdkit review::"+githubData.Replace(Printable(review.Message)))
	}
	return writeLines(w.out, append(lines, summaryLine(outcome)))
}

func annotationProperties(object Object, finding Finding) string {
	title := "title=" + githubProperty.Replace(escapeWithinLine(joinPresent(" ", "crdkit", finding.Rule)))
	file := fileOf(object, finding)
	if file == "-" || file == "" {
		return title
	}
	properties := "file=" + githubProperty.Replace(escapeWithinLine(strings.TrimPrefix(file, "./")))
	line, column := position(object, finding)
	if line > 0 {
		properties += fmt.Sprintf(",line=%d", line)
	}
	if column > 0 {
		properties += fmt.Sprintf(",col=%d", column)
	}
	return properties + "," + title
}
