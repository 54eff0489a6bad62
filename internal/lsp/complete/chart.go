package complete

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// holdsValues reports whether a field of a kind holds a chart's values. pattern starts with a dot.
func holdsValues(kind, pattern string) bool {
	switch kind {
	case "HelmRelease":
		return pattern == ".spec.values"
	case "Application":
		source, field, _ := strings.Cut(pattern, ".helm.")
		return (source == ".spec.source" || source == ".spec.sources[]") && (field == "values" || field == "valuesObject")
	case kustomizationKind:
		return pattern == ".helmCharts[].valuesInline"
	}
	return false
}

func (r *request) isChart(folder string) bool {
	return files.Exists(r.project.Files, filepath.Join(folder, manifest.ChartFile))
}

// chartAround returns the folder of the chart that the file is a set of values for, going by its name. It may be empty.
func (r *request) chartAround() string {
	folder, name := filepath.Split(r.path)
	if folder = filepath.Clean(folder); filepath.Base(folder) == "ci" {
		folder = filepath.Dir(folder)
	}
	if !strings.Contains(name, "values") || filepath.Ext(name) == ".json" || !r.isChart(folder) {
		return ""
	}
	return folder
}

func (r *request) isTemplate() bool {
	folder, _, found := strings.Cut(r.path, string(filepath.Separator)+"templates"+string(filepath.Separator))
	return found && r.isChart(folder)
}

// lastChart keeps the rendering of the chart that valuesOfFolder last saw.
var lastChart app.Cache

// valuesOfFolder renders the one chart, which shows the values that land in Secrets.
func (r *request) valuesOfFolder(ctx context.Context, folder string) schema {
	options := workspace.Options{Files: r.view().Files, Depth: workspace.OwnApps, Cache: &lastChart}
	options.Fetcher, options.AsHelmTemplate = r.project.Fetcher, true
	w, err := workspace.Open(ctx, []string{filepath.Join(folder, manifest.ChartFile)}, options)
	if err != nil {
		return nil // see request
	}
	lastChart.Sweep()
	return valuesOf(w.Apps, anyChart)
}

// valuesOfFile returns the values of the chart that an app gives the file to, or nil.
func (r *request) valuesOfFile(ctx context.Context) schema {
	apps := r.apps(ctx)
	for folder, generator := range r.kustomizationEntries("configMapGenerator", "secretGenerator") {
		for _, file := range children(generator.Get("files")) {
			key, name, hasKey := strings.Cut(file.Value, "=")
			if !hasKey {
				key, name = path.Base(key), key
			}
			if filepath.Join(folder, name) == r.path {
				readers := only(apps, func(a *app.App) bool { return readsValuesFrom(a, generator.Text("name"), key) })
				return valuesOf(prefer(readers, func(a *app.App) bool { return files.Within(folder, a.Anchor) }), anyChart)
			}
		}
	}
	return valuesOf(apps, func(chart app.Chart) bool { return slices.Contains(chart.ValuesFiles, r.path) })
}

// readsValuesFrom reports whether an app is a HelmRelease whose valuesFrom has a key of a
// generated object, to whose name kustomize may have added.
func readsValuesFrom(a *app.App, name, key string) bool {
	return a.Declaration != nil && slices.ContainsFunc(listOf(mapOf(a.Declaration.Content["spec"])["valuesFrom"]), func(item any) bool {
		ref := mapOf(item)
		return strings.Contains(textOf(ref["name"]), name) && cmp.Or(textOf(ref["valuesKey"]), "values.yaml") == key && ref["targetPath"] == nil
	})
}

// valuesOfObject returns the values of the chart that the object at the cursor installs, or nil. field, which may be nil, holds them.
func (r *request) valuesOfObject(ctx context.Context, at cursorContext, field *cursor.Node) schema {
	var chartName string
	if field != nil && at.kind == kustomizationKind {
		chartName = field.Parent.Text("name")
	} else if field != nil && at.kind == "Application" && field.Parent.Parent.IsItem {
		source := field.Parent.Parent
		chartName = path.Base(cmp.Or(source.Text("chart"), source.Text("path")))
	}
	isNamed := func(chart app.Chart) bool {
		return chartName == "" || chartName == filepath.Base(chart.Path) || chartName == chartMetadata(chart.Files[manifest.ChartFile]).Name
	}
	declares := func(a *app.App) bool {
		if at.kind == kustomizationKind {
			return true // the name is the chart's own
		}
		if a.Declaration == nil || a.Declaration.Kind != at.kind {
			return false
		}
		// A kustomization beside the file may have added to the name.
		return a.Declaration.Name == at.name || filepath.Dir(a.Anchor) == filepath.Dir(r.path) && at.name != "" && strings.Contains(a.Declaration.Name, at.name)
	}
	// Objects of one name may install different charts. Only a patch, which declares none, takes another file's.
	apps := prefer(only(r.apps(ctx), declares), func(a *app.App) bool { return a.Anchor == r.path })
	return valuesOf(prefer(apps, func(a *app.App) bool { return a.Declaration == nil || a.Declaration.Name == at.name }), isNamed)
}

func only(apps []*app.App, keep func(*app.App) bool) []*app.App {
	return slices.DeleteFunc(slices.Clone(apps), func(a *app.App) bool { return !keep(a) })
}

// prefer is only, unless that would leave none.
func prefer(apps []*app.App, keep func(*app.App) bool) []*app.App {
	if kept := only(apps, keep); len(kept) > 0 {
		return kept
	}
	return apps
}

func anyChart(app.Chart) bool { return true }

func (r *request) apps(ctx context.Context) []*app.App {
	w, err := r.view().Workspace(ctx)
	if err != nil {
		return nil // see request
	}
	return w.Apps
}

func valuesOf(apps []*app.App, pick func(app.Chart) bool) schema {
	for _, a := range apps {
		if i := slices.IndexFunc(a.Charts, pick); i >= 0 {
			return chartFiles{a.Charts[i], a.Secrets}.schema("", nil)
		}
	}
	return nil
}
