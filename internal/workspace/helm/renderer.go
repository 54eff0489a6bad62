package helm

import (
	"context"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Renderer makes an unrendered app of each chart and HelmRelease.
type Renderer struct{}

// Kinds implements app.Renderer.
func (Renderer) Kinds() []schema.GroupKind {
	return []schema.GroupKind{{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}}
}

// FromFiles implements app.Renderer.
func (Renderer) FromFiles(env *app.Env, listed []*manifest.File) (apps []*app.App) {
	for _, file := range listed {
		if file.Name() == manifest.ChartFile && !file.Excluded && file.Real != "" {
			name := env.Display(filepath.Dir(file.Real))
			apps = append(apps, &app.App{App: report.App{Kind: "Chart", Name: name}, Anchor: file.Real, Fallback: true, Render: func(ctx context.Context, env *app.Env) (app.Result, error) {
				return Render(ctx, env, Release{
					Files: env.Files, Chart: filepath.Dir(file.Real), Name: "release-name", Standalone: true,
					Declared: manifest.NodeAt(report.Position{File: file.Path, Line: 1}),
				})
			}})
		}
	}
	return apps
}

// FromObject implements app.Renderer.
func (Renderer) FromObject(_ *app.Env, object *manifest.Object) []*app.App {
	return []*app.App{{App: report.App{Kind: object.Kind, Name: object.NamespacedName()}, Declaration: object, Render: unrendered("NAME CHART -f VALUES")}}
}

func unrendered(arguments string) func(context.Context, *app.Env) (app.Result, error) {
	return func(context.Context, *app.Env) (app.Result, error) {
		return app.Result{Missing: []string{"crdkit does not render charts"}, Hint: "to check it: helm template " + arguments + " | crdkit check -"}, nil
	}
}
