package workspace

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/argocd"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// SkipUnused is why a file beneath a kustomization is skipped.
const SkipUnused = "beneath a kustomization, and used by no build"

// assemble puts each app's output in the place of its files.
func (p *planner) assemble() {
	w := p.workspace
	if len(p.nodes)+len(p.kustomized) == 0 {
		return
	}
	after := map[*manifest.File][]*node{}
	// unfinished marks the folders of builds that stopped, which may not have come to all of their files.
	unfinished := map[string]bool{}
	for _, n := range p.nodes {
		if n.dropped {
			continue
		}
		replaced := cmp.Or(p.byReal[n.Path], p.byReal[n.Anchor])
		after[replaced] = append(after[replaced], n)
		for _, path := range w.outputs[n.App].used {
			unfinished[filepath.Dir(path)] = unfinished[filepath.Dir(path)] || n.Status != report.Rendered
		}
	}
	w.Files, w.secrets = nil, map[manifest.Key][]*report.Secrets{}
	names, kinds := map[string]int{}, map[string]string{}
	for _, file := range append(slices.Clip(p.listed), nil) {
		if kept := p.asLoose(file, unfinished); kept != nil {
			w.Files = append(w.Files, kept)
		}
		for _, n := range after[file] {
			n.File = n.Output.Path
			if n.Declaration != nil {
				n.File = n.Declaration.Position().File
			}
			holders := slices.Clip(n.env.Noted())
			if n.Parent != nil && n.Parent.Kind == argocd.SetKind { // its template has the values
				holders = append(holders, n.Parent.Declaration.Key())
			}
			for _, key := range holders {
				if n.Secrets != nil {
					w.secrets[key] = append(w.secrets[key], n.Secrets)
				}
			}
			// A HelmRelease is often named after the Kustomization that applies it.
			if kinds[n.Name] = cmp.Or(kinds[n.Name], n.Kind); kinds[n.Name] != n.Kind {
				n.Name += " (" + n.Kind + ")"
			}
			if names[n.Name]++; names[n.Name] > 1 {
				n.Name = fmt.Sprintf("%s (%d)", n.Name, names[n.Name])
			}
			n.Render, n.Inputs = nil, nil // they hold much of the plan
			if n.Declaration != nil && len(n.Documents) == 0 {
				n.Declaration = n.Declaration.Stub()
			}
			n.Output.App, w.Files, w.Apps = n.Name, append(w.Files, n.Output), append(w.Apps, n.App)
		}
	}
}

// asLoose returns a listed file as it counts beside the apps, or nil if it is part of one.
func (p *planner) asLoose(file *manifest.File, unfinished map[string]bool) *manifest.File {
	if file == nil || file.Real == "" || file.Excluded {
		return file
	}
	// A build knows its kustomization file by this path, even if it is a link.
	unresolved := filepath.Join(file.Folder, file.Name())
	switch tops := slices.Concat(p.tops[file.Real], p.tops[unresolved]); {
	case file.Named() && (len(tops) == 0 || tops[0].Declaration != nil):
		return file // what the user names is always judged
	case p.readers[file.Real] > 0, p.readers[unresolved] > 0, p.AsHelmTemplate && p.inNamedChart(file.Real):
		return nil
	}
	folder := p.kustomizationAbove(file.Real)
	if folder == "" || !file.HoldsObjects() {
		return file
	}
	skipped := &manifest.File{Path: file.Path, Relative: file.Relative, Skip: SkipUnused}
	if unfinished[folder] {
		skipped.Skip = "its kustomization was not built in full"
	}
	return skipped
}

// inNamedChart reports whether a file is in the folder of a chart that was an argument, and that gave objects.
func (p *planner) inNamedChart(real string) bool {
	for folder := filepath.Dir(real); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if tops := p.tops[filepath.Join(folder, manifest.ChartFile)]; len(tops) > 0 && !tops[0].dropped && len(tops[0].Documents) > 0 && p.Named(folder) {
			return true
		}
	}
	return false
}
