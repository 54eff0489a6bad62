package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases  []junitCase `xml:"testcase"`
	Output string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name      string       `xml:"name,attr"`
	ClassName string       `xml:"classname,attr"`
	File      string       `xml:"file,attr"`
	Failure   *junitResult `xml:"failure"`
	Skipped   *junitResult `xml:"skipped"`
	Output    string       `xml:"system-out,omitempty"`
}

type junitResult struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Detail  string `xml:",chardata"`
}

// junitWriter writes a suite for each file and a case for each object. The
// counts stand at the top, so it holds the whole report until Close.
type junitWriter struct {
	out    io.Writer
	report junitReport
	suites map[string]*junitSuite
}

func newJUnitWriter(out io.Writer) *junitWriter {
	return &junitWriter{out: out, report: junitReport{Name: "crdkit"}, suites: map[string]*junitSuite{}}
}

func (w *junitWriter) Write(object Object) error {
	testCase := newJUnitCase(object)
	suite := w.suite(object.File)
	suite.Cases = append(suite.Cases, testCase)
	suite.count(testCase)
	w.report.count(testCase)
	return nil
}

func (w *junitWriter) Close(outcome Outcome) error {
	// JUnit has no place for remarks on a whole run; the last suite's output is the nearest.
	if len(w.report.Suites) == 0 {
		w.suite("crdkit")
	}
	last := w.report.Suites[len(w.report.Suites)-1]
	for _, review := range outcome.Reviews {
		last.Output += Printable("review: "+review.Message) + "\n"
	}
	encoded, err := xml.MarshalIndent(w.report, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w.out, "%s%s\n", xml.Header, encoded)
	return err
}

func (w *junitWriter) suite(file string) *junitSuite {
	suite := w.suites[file]
	if suite == nil {
		suite = &junitSuite{Name: Printable(file)}
		w.suites[file] = suite
		w.report.Suites = append(w.report.Suites, suite)
	}
	return suite
}

func (c *junitCounts) count(testCase junitCase) {
	c.Tests++
	if testCase.Failure != nil {
		c.Failures++
	}
	if testCase.Skipped != nil {
		c.Skipped++
	}
}

func newJUnitCase(object Object) junitCase {
	file := Printable(object.File)
	// GitLab keeps one of any two cases with the same name, hence the index.
	name := fmt.Sprintf("%s [%d]", cmp.Or(subject(object), "document"), object.Index)
	testCase := junitCase{Name: Printable(name), ClassName: file, File: file}

	var lines []string
	for _, finding := range object.Findings {
		lines = append(lines, new(textWriter).findingLines(object, finding)...)
	}
	detail := strings.Join(lines, "\n")

	switch object.Status {
	case Valid:
		testCase.Output = joinPresent("\n", Printable(object.Reason), detail)
	case Skipped, Unchecked:
		testCase.Skipped = &junitResult{Message: Printable(joinPresent(": ", string(object.Status), object.Reason))}
		testCase.Output = detail
	default:
		var cause Finding
		if i := slices.IndexFunc(object.Findings, func(f Finding) bool { return f.Severity == Error }); i >= 0 {
			cause = object.Findings[i]
		}
		testCase.Failure = &junitResult{
			Message: Printable(cmp.Or(describe(Object{}, cause), string(object.Status))),
			Type:    Printable(cause.Rule),
			Detail:  detail,
		}
		testCase.Output = Printable(object.Reason)
	}
	return testCase
}
