package helm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Kind is that of the apps that Renderer makes.
const Kind = "Chart"

// Renderer makes an app of each chart that no other app uses, with each of its sets of values.
type Renderer struct{}

// Kinds implements app.Renderer.
func (Renderer) Kinds() []schema.GroupKind { return nil }

// FromFiles implements app.Renderer.
func (Renderer) FromFiles(env *app.Env, listed []*manifest.File) (apps []*app.App) {
	charts := map[string]bool{}
	for _, file := range listed {
		if at := chartOf(file); at != "" {
			charts[at] = true
		}
	}
	for _, file := range listed {
		at := chartOf(file)
		named := at != "" && (file.Named() || env.Named(at))
		if at == "" || !named && isSubchart(at, charts) || at != file.Real && holdsLibrary(env.Files, file.Real) {
			continue
		}
		own := valueSet{release: Release{
			Files: env.Files, Chart: at, Name: "release-name", Standalone: true,
			Declared: manifest.NodeAt(report.Position{File: file.Path, Line: 1}),
		}}
		sets := []valueSet{own}
		if named && len(env.ValuesFiles) > 0 {
			sets[0].files, sets[0].release.Standalone = env.ValuesFiles, false
		} else if !named || !env.AsHelmTemplate {
			for _, name := range valueSetsIn(env, at) {
				set := own
				set.variant, set.files, set.release.ValuesComplete = name, []string{filepath.Join(at, name)}, path.Dir(name) == "ci"
				sets = append(sets, set)
			}
		}
		for _, set := range sets {
			name := env.Display(at)
			if set.variant != "" {
				name += " (" + set.variant + ")"
			}
			apps = append(apps, &app.App{
				App: report.App{Kind: Kind, Name: name}, Anchor: file.Real, Variant: set.variant, Fallback: true, Inputs: set.inputs, Render: set.render,
			})
		}
	}
	return apps
}

// chartOf returns the real path of the chart that a file stands for, or "".
func chartOf(file *manifest.File) string {
	switch {
	case file.Excluded || file.Real == "":
	case file.Name() == manifest.ChartFile:
		return filepath.Dir(file.Real)
	case file.Named() && path.Ext(file.Path) == ".tgz":
		return file.Real
	}
	return ""
}

// CheckValuesFiles returns an error if there are Settings.ValuesFiles that cannot be read, or no chart for them.
func CheckValuesFiles(env *app.Env, listed []*manifest.File) error {
	for _, name := range env.ValuesFiles {
		if _, err := files.Read(env.Files, files.Abs(env.Files, name)); err != nil {
			return fmt.Errorf("cannot read %s: %w", name, files.Cause(err))
		}
	}
	if len(env.ValuesFiles) > 0 && !slices.ContainsFunc(listed, func(file *manifest.File) bool {
		return chartOf(file) != "" && (file.Named() || env.Named(chartOf(file)))
	}) {
		return errors.New("--values needs a chart: name its folder, its Chart.yaml or its archive")
	}
	return nil
}

func isSubchart(folder string, charts map[string]bool) bool {
	parent := filepath.Dir(folder)
	return filepath.Base(parent) == "charts" && charts[filepath.Dir(parent)]
}

func holdsLibrary(source files.Source, chartFile string) bool {
	content, _ := files.Read(source, chartFile) // loading reports what is wrong with it
	var metadata chart.Metadata
	return checkLimits(content) == nil && yaml.Unmarshal(manifest.DecodeText(content), &metadata) == nil && isLibrary(&metadata)
}

// valueSetsIn returns the names of a chart's further sets of values.
func valueSetsIn(env *app.Env, folder string) (names []string) {
	for _, within := range []string{"ci", "."} {
		entries, _ := env.Files.ReadDir(filepath.Join(folder, within))
		for _, entry := range entries {
			name := path.Join(within, entry.Name())
			// A link could lead to any file.
			real := files.Real(env.Files, filepath.Join(folder, name))
			if isValueSet(name) && !entry.IsDir() && !env.Excluded(real) && files.Within(env.Root(filepath.Join(folder, manifest.ChartFile)), real) {
				names = append(names, name)
			}
		}
	}
	return names
}

func isValueSet(name string) bool {
	return slices.ContainsFunc([]string{"ci/*-values.yaml", "values-*.yaml"}, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are valid
		return matched
	})
}

// valueSet is a chart that no app uses, with the files of one set of values.
type valueSet struct {
	release Release
	variant string
	files   []string
}

func (s valueSet) render(ctx context.Context, env *app.Env) (app.Result, error) {
	for _, name := range s.files {
		if result, ok := s.release.AddValuesFile(env, env.Files, files.Abs(env.Files, name), s.release.Declared); !ok {
			return result, nil
		}
	}
	return Render(ctx, env, s.release)
}

// inputs is app.App's Inputs: the folders of the chart and of its local dependencies.
func (s valueSet) inputs(ctx context.Context, env *app.Env) []string {
	loaded, _, _ := load(ctx, env, s.release) // rendering reports an error
	if loaded == nil || loaded.hasFetchedDependency || !s.release.Standalone {
		return nil
	}
	folders := []string{s.release.Chart}
	for name, real := range loaded.written {
		if path.Base(name) == manifest.ChartFile {
			folders = append(folders, filepath.Dir(real))
		} else if slices.Contains(strings.Split(path.Dir(name), "/"), "crds") {
			env.Use(real)
		}
	}
	return folders
}

// FromObject implements app.Renderer.
func (Renderer) FromObject(*app.Env, *manifest.Object) []*app.App { return nil }
