package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

// Reviews names the apps and files that were not fully turned into objects. Errors are findings instead.
func (w *Workspace) Reviews() (reviews []report.Review) {
	type cause struct{ kind, outcome, reason string }
	var causes []cause
	apps := map[cause][]string{}
	for _, a := range w.Apps {
		for _, note := range a.Notes {
			if !slices.ContainsFunc(reviews, func(r report.Review) bool { return r.Message == note }) {
				reviews = append(reviews, report.Review{Message: note})
			}
		}
		if len(a.Missing) == 0 {
			continue
		}
		c := cause{strings.Replace(a.Kind, "Flux", "Flux ", 1), "not rendered", strings.TrimSuffix(report.FirstFew(a.Missing, 3)+"; "+a.Hint, "; ")}
		if a.Status != report.Unrendered {
			c.outcome = "rendered only in part"
		}
		if apps[c] == nil {
			causes = append(causes, c)
		}
		apps[c] = append(apps[c], a.Name)
	}
	for _, c := range causes {
		message := fmt.Sprintf("%s %s was %s, since %s", c.kind, apps[c][0], c.outcome, c.reason)
		if len(apps[c]) > 1 {
			message = fmt.Sprintf("%s (%s) were %s, each because %s", report.Counted(len(apps[c]), c.kind), report.FirstFew(apps[c], 3), c.outcome, c.reason)
		}
		reviews = append(reviews, report.Review{Message: message})
	}
	var unused []string
	for _, file := range w.Files {
		if file.Skip == SkipUnused {
			unused = append(unused, file.Path)
		}
	}
	if len(unused) > 0 {
		message := fmt.Sprintf("skipped %s that no kustomization uses: %s", report.Counted(len(unused), "file"), report.FirstFew(unused, 5))
		reviews = append(reviews, report.Review{Message: message})
	}
	return reviews
}

// Report returns the apps' entries in a report.
func (w *Workspace) Report() (apps []report.App) {
	for _, a := range w.Apps {
		apps = append(apps, a.App)
	}
	return apps
}

// EntryOf returns an entry in a report for an app itself, if it has findings or counts as unchecked.
func EntryOf(a *app.App) (entry report.Object, ok bool) {
	entry = report.Object{
		File: a.Output.Path, Line: 1, Kind: a.Kind, App: a.Name, Findings: append([]report.Finding{}, a.Findings...),
		Status: report.Skipped, Reason: "this is the app itself; the objects that it renders are checked separately",
	}
	if a.Unchecked {
		entry.APIVersion, entry.Kind = "kustomize.config.k8s.io/v1beta1", "Kustomization"
	}
	if a.Declaration != nil {
		entry.Kind, entry.Namespace, entry.Name = a.Declaration.Kind, a.Declaration.Namespace, a.Declaration.Name
	}
	if _, failed := a.FirstError(); failed {
		entry.Status, entry.Reason = report.Invalid, ""
	} else if a.Unchecked && len(a.Missing) > 0 {
		entry.Status, entry.Reason = report.Unchecked, a.Reason
	}
	return entry, entry.Status != report.Skipped || len(a.Findings) > 0
}
