package report

import (
	"fmt"
	"io"
	"strings"
)

// Writer writes one report: Write for each object in order, then Close once.
// It is not safe for concurrent use.
type Writer interface {
	Write(Object) error
	// Close ends the report. It leaves the underlying stream open.
	Close(Outcome) error
}

// Options adjusts a Writer. A format ignores what does not apply to it.
type Options struct {
	// Color adds terminal colours to text.
	Color bool
	// Verbose makes text list each object that was not fully checked, and why. It also
	// keeps the findings that repeat in builds, and the warnings that repeat in objects.
	Verbose bool
	// Headings makes text name each object once, above its findings.
	Headings bool
	// ToolVersion is crdkit's version, for SARIF.
	ToolVersion string
}

// Formats lists the names that NewWriter accepts, the default first.
func Formats() []string {
	return []string{"text", "json", "sarif", "junit", "github", "markdown"}
}

// NewWriter returns a Writer of the named format. Nothing reaches out before
// the first Write or Close, so a run that cannot start leaves no half report.
func NewWriter(format string, out io.Writer, opts Options) (Writer, error) {
	writer, err := newFormat(format, out, opts)
	if err != nil || opts.Verbose || format == "json" || format == "junit" { // those give each object's own result
		return writer, err
	}
	if format == "text" || format == "markdown" { // the others mark each line in its file
		writer = &groupWriter{Writer: writer, groups: map[warningKey]*group{}}
	}
	return &dedupWriter{Writer: writer, shown: map[Finding]bool{}}, nil
}

func newFormat(format string, out io.Writer, opts Options) (Writer, error) {
	switch format {
	case "text":
		return &textWriter{out: out, color: opts.Color, verbose: opts.Verbose, headings: opts.Headings}, nil
	case "json":
		return newJSONWriter(out), nil
	case "sarif":
		return newSARIFWriter(out, opts.ToolVersion), nil
	case "junit":
		return newJUnitWriter(out), nil
	case "github":
		return &githubWriter{out: out}, nil
	case "markdown":
		return &markdownWriter{out: out}, nil
	}
	return nil, fmt.Errorf("unknown output format %q; choose one of %s", format, strings.Join(Formats(), ", "))
}

// writeLines ends each line and writes them all in one call.
func writeLines(out io.Writer, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n")
	return err
}
