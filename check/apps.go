package check

import (
	"path"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/shell"
	"github.com/crdkit/crdkit/internal/verdict/finding"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// appVerdicts gives the verdict on an app itself, if there is anything to say.
func appVerdicts(a *app.App) []verdict {
	entry, ok := workspace.EntryOf(a)
	if !ok {
		return nil
	}
	v := verdict{Object: entry}
	for i, found := range v.Findings {
		v.Findings[i] = a.Secrets.HideIn(found, report.WordLength)
	}
	finding.Settle(&v.Object)
	v.hintAtFixture(a.Output.Relative)
	return []verdict{v}
}

// finish turns errors into warnings if the object's app was rendered only in part, hides secrets, and sets the status.
func (j *judge) finish() {
	if a := j.app; a != nil {
		uncertain := a.Uncertain != nil && a.Uncertain(j.source.Document().Number())
		for i, found := range j.Findings {
			if found.Severity == Error && a.Kind == kustomize.Kind && j.holdsPlaceholder(found) {
				j.templated = true
			} else if found.Severity == Error && uncertain {
				j.Findings[i].Severity, j.Findings[i].Hint = Warning, joinHints(found.Hint, "a part that was not rendered may fix this")
			}
		}
		if uncertain && j.Status == Valid && len(j.Findings) > 0 {
			j.Status, j.Reason = Unchecked, joinHints(j.Reason, "its app was rendered only in part")
		}
	}
	for i := range j.Findings {
		for _, secrets := range j.workspace.SecretsIn(j.source) {
			j.Findings[i] = secrets.HideIn(j.Findings[i], report.WordLength)
		}
	}
	finding.Settle(&j.Object)
	j.hintAtFixture(j.source.File.Relative)
}

var placeholder = lazyregexp.New(`\{\{.*\}\}|\$\{\w.*\}`)

// holdsPlaceholder reports whether an error is about a value that another tool was meant to fill in.
func (j *judge) holdsPlaceholder(found Finding) bool {
	node, _ := j.source.Find(found.Field)
	return placeholder().MatchString(node.Text()) || strings.Contains(found.Field, "{{") || node.IsMap() && placeholder().MatchString(found.Message)
}

// asTemplate leaves one finding for all the objects of a kustomization that builds templates.
func (v *verdict) asTemplate(output *manifest.File, isFirst bool) {
	if !isFirst {
		v.Status, v.Reason, v.Findings = Skipped, "its kustomization builds templates", []Finding{}
		return
	}
	first := v.Findings[slices.IndexFunc(v.Findings, isError)]
	first.Hint = "this kustomization builds templates; if another tool fills them in, add --exclude " + shell.Quote(manifest.QuoteGlob(path.Dir(output.Path)))
	v.Findings = []Finding{first}
}

var fixtureFolder = lazyregexp.New(`(?i)^(.*?/)??_*(tests?|test-?data|fixtures?|e2e|golden)_*/`)

// hintAtFixture tells how to leave out a folder whose manifests may be wrong on purpose.
func (v *verdict) hintAtFixture(relative string) {
	first := slices.IndexFunc(v.Findings, isError)
	if first < 0 {
		return
	}
	if folder := fixtureFolder().FindString(relative); folder != "" && !strings.Contains(folder, "#") {
		glob := shell.Quote(manifest.QuoteGlob(path.Clean(folder)))
		v.Findings[first].Hint = joinHints(v.Findings[first].Hint, "if this is a test fixture, add --exclude "+glob)
	}
}

func isError(f Finding) bool { return f.Severity == Error }

func joinHints(first, second string) string { return strings.TrimPrefix(first+"; "+second, "; ") }
