package definition

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// namedFiles follows a path in a kustomization, a Flux Kustomization or an Argo CD Application.
func (r request) namedFiles(ctx context.Context) ([]report.Position, error) {
	if r.at.Node == nil || r.at.Node.Value == "" || r.at.Role == cursor.Block {
		return nil, nil
	}
	field, name := r.at.Node.Pattern(), r.at.Node.Value
	if slices.Contains(kustomize.FileNames, filepath.Base(r.path)) && !strings.Contains(r.at.APIVersion, "fluxcd.io") {
		switch field {
		case "configMapGenerator[].files[]", "secretGenerator[].files[]":
			name = name[strings.IndexByte(name, '=')+1:]
			fallthrough
		case "resources[]", "bases[]", "components[]", "crds[]", "configurations[]", "generators[]", "transformers[]", "validators[]",
			"patches[].path", "patchesStrategicMerge[]", "patchesJson6902[].path", "replacements[].path", "openapi.path",
			"configMapGenerator[].envs[]", "configMapGenerator[].env", "secretGenerator[].envs[]", "secretGenerator[].env",
			"helmCharts[].valuesFile", "helmCharts[].additionalValuesFiles[]":
			if !filepath.IsAbs(name) {
				name = filepath.Join(filepath.Dir(r.path), name)
			}
			return r.entryPoints(name), nil
		}
		return nil, nil
	}
	switch r.at.Kind + " " + field {
	case "Kustomization spec.path", "HelmRelease spec.chart.spec.chart", "Application spec.source.path", "Application spec.sources[].path":
		return r.deployedFolder(ctx, name)
	}
	return nil, nil
}

// deployedFolder follows a path in a deployer's source. That may be another repository,
// so the path counts only if an app that this file declares has read from it.
func (r request) deployedFolder(ctx context.Context, name string) ([]report.Position, error) {
	w, err := r.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	for top := filepath.Dir(r.path); ; top = filepath.Dir(top) {
		found := r.entryPoints(filepath.Join(top, name))
		found = slices.DeleteFunc(found, func(file report.Position) bool {
			return !slices.ContainsFunc(w.Apps, func(a *app.App) bool {
				return a.Declaration != nil && a.Declaration.Kind == r.at.Kind && w.Uses(a, w.Relative(r.Abs(file.File))) && r.isHere(a.Declaration.Load().Position())
			})
		})
		if len(found) > 0 || top == filepath.Dir(top) {
			return found, nil
		}
	}
}

// entryPoints returns a file itself. For a folder it returns its kustomization or Chart.yaml, or else its YAML files.
func (r request) entryPoints(path string) (found []report.Position) {
	if !files.IsFolder(r.Files, path) {
		return []report.Position{{File: path}}
	}
	for _, name := range append(slices.Clip(kustomize.FileNames), manifest.ChartFile) {
		if file := filepath.Join(path, name); r.isFile(file) {
			return []report.Position{{File: file}}
		}
	}
	entries, _ := r.Files.ReadDir(path) // a folder that cannot be read leads nowhere
	for _, entry := range entries {
		if extension := filepath.Ext(entry.Name()); extension == ".yaml" || extension == ".yml" {
			found = append(found, report.Position{File: filepath.Join(path, entry.Name())})
		}
	}
	return found
}
