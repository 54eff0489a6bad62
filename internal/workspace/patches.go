package workspace

import (
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
)

// reportUnusedPatches warns of each entry that matches nothing in any app that uses it, in the first of those apps.
func (p *planner) reportUnusedPatches() {
	apps := p.workspace.Apps
	if !slices.ContainsFunc(apps, func(a *app.App) bool { return slices.ContainsFunc(a.Patches, isUnused) }) {
		return
	}
	// An app that is not rendered in full may use the files that it read, and what its declaration shares with another.
	noWarning, usedByIncomplete := map[positionKey]bool{}, map[string]bool{}
	for _, a := range apps {
		for _, patch := range a.Patches {
			if !isUnused(patch) || a.Status != report.Rendered {
				noWarning[positionKeyOf(patch.Written().Position())] = true
			}
		}
		if a.Status != report.Rendered {
			for _, path := range p.workspace.outputs[a].used {
				usedByIncomplete[path] = true
			}
			if a.Declaration != nil && a.Declaration.File.IsRendered() {
				noWarning[positionKeyOf(a.Declaration.Position())] = true
			}
		}
	}
	for _, a := range apps {
		for _, patch := range a.Patches {
			// A component from outside the input has other users, which are outside it too.
			if !isUnused(patch) || patch.InComponent && (usedByIncomplete[patch.File] || p.byReal[patch.File] == nil) {
				continue
			}
			at := patch.Written().Position()
			if noWarning[positionKeyOf(at)] || a.Declaration != nil && noWarning[positionKeyOf(a.Declaration.Position())] {
				continue
			}
			if noWarning[positionKeyOf(at)] = true; kustomize.MayHoldSecret(at.Excerpt) {
				at.Excerpt = ""
			}
			finding := report.Finding{Severity: report.Warning, Rule: app.RuleUnusedPatch, Message: patch.Unused, Hint: patch.Hint}
			a.Findings = append(slices.Clip(a.Findings), finding.At(at))
		}
	}
}

func isUnused(patch app.Patch) bool { return patch.Unused != "" }

// positionKey is a position that can be compared, whichever app it was reached from.
type positionKey struct {
	file         string
	line, column int
}

func positionKeyOf(p report.Position) positionKey { return positionKey{p.File, p.Line, p.Column} }
