package lsp

import (
	"cmp"
	"slices"

	"go.lsp.dev/protocol"

	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/report"
)

// problem is a finding with its diagnostic. One that several apps share, as in a base, is one problem.
type problem struct {
	finding    report.Finding
	diagnostic protocol.Diagnostic
	fromLint   bool
	apps       []string
}

// collector turns findings into problems.
type collector struct {
	view *view
	// texts has nil for a path that cannot be read.
	texts    map[string]*text
	problems map[string][]problem
	// index is that of a problem in its file's list.
	index map[problemKey]int
	// checked has the keys of check's problems without their rules, for which lint has other names.
	checked map[problemKey]bool
}

type problemKey struct {
	path           string
	line, column   int
	field, message string

	rule, hint string
	severity   report.Severity
}

// problemsOf takes an outcome for each scope. It returns the problems by real path, and
// for each scope the findings that are in no file here, such as one in a fetched chart.
func (v *view) problemsOf(outcomes []outcome) (map[string][]problem, [][]string) {
	c := collector{v, map[string]*text{}, map[string][]problem{}, map[problemKey]int{}, map[problemKey]bool{}}
	withoutFile := make([][]string, len(outcomes))
	for i, o := range outcomes {
		p := v.projects[v.scopes[i]]
		for n, object := range slices.Concat(o.checked, o.linted) {
			// A folder within this one has its own check, perhaps with its own crdkit.yaml.
			if owner := v.projectOf(p.Abs(object.File)); owner != nil && len(owner.Root) > len(p.Root) {
				continue
			}
			for _, finding := range object.Findings {
				if !c.add(p, object, finding, n >= len(o.checked)) {
					withoutFile[i] = append(withoutFile[i], finding.Err(object.File).Error())
				}
			}
		}
	}
	for _, list := range c.problems {
		for i := range list {
			list[i].diagnostic.Message = protocol.String(validText(list[i].message()))
		}
	}
	return c.problems, withoutFile
}

func (c *collector) text(path string) *text {
	t, known := c.texts[path]
	if !known {
		t, _ = c.view.textOf(path) // the finding goes elsewhere
		c.texts[path] = t
	}
	return t
}

// add reports whether the finding could be shown in a file.
func (c *collector) add(p *project.Project, object report.Object, f report.Finding, fromLint bool) bool {
	path := p.Abs(cmp.Or(f.File, object.File))
	if f.Line == 0 && (f.File == "" || f.File == object.File) && object.App == "" {
		f.Line, f.Column, f.Width = object.Line, 0, 0
	}
	if c.text(path) == nil {
		// What uses a fetched file stands in for it.
		f.Field, f.Message, f.Hint = "", f.Err(object.File).Error(), ""
		f.Line, f.Column, f.Width = 0, 0, 0
		if path = p.Abs(object.File); c.text(path) == nil {
			return false
		}
	}
	key := problemKey{path: path, line: f.Line, column: f.Column, field: f.Field, message: f.Message}
	if !fromLint {
		c.checked[key] = true
	} else if c.checked[key] {
		return true
	}
	key.rule, key.hint, key.severity = f.Rule, f.Hint, f.Severity
	i, known := c.index[key]
	if !known {
		i = len(c.problems[path])
		c.index[key] = i
		c.problems[path] = append(c.problems[path], problem{finding: f, fromLint: fromLint, diagnostic: protocol.Diagnostic{
			Range: c.text(path).span(f.Line, f.Column, f.Width), Severity: severityOf(f.Severity),
			Code: protocol.String(f.Rule), Source: protocol.NewOptional("crdkit"),
		}})
	}
	found := &c.problems[path][i]
	if object.App != "" && !slices.Contains(found.apps, object.App) {
		found.apps = append(found.apps, object.App)
	}
	for _, other := range f.Related.All() {
		c.relate(&found.diagnostic, p.Abs(cmp.Or(other.File, object.File)), other)
	}
	return true
}

func (c *collector) relate(diagnostic *protocol.Diagnostic, path string, other report.Location) {
	t := c.text(path)
	if t == nil {
		return
	}
	related := protocol.DiagnosticRelatedInformation{
		Location: protocol.Location{URI: c.view.uriOf(path), Range: t.span(other.Line, other.Column, 0)}, Message: validText(other.Message),
	}
	if !slices.Contains(diagnostic.RelatedInformation, related) {
		diagnostic.RelatedInformation = append(diagnostic.RelatedInformation, related)
	}
}

// message has a line each for the finding, its hint and its apps.
func (p problem) message() string {
	message := p.finding.Sentence()
	if p.finding.Hint != "" {
		message += "\n" + p.finding.Hint
	}
	if len(p.apps) > 0 {
		message += "\nbuilt in " + report.FirstFew(p.apps, 3)
	}
	return message
}

func severityOf(severity report.Severity) protocol.DiagnosticSeverity {
	switch severity {
	case report.Warning:
		return protocol.DiagnosticSeverityWarning
	case report.Info:
		return protocol.DiagnosticSeverityInformation
	}
	return protocol.DiagnosticSeverityError
}
