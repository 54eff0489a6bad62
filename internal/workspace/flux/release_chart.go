package flux

import (
	"cmp"
	"context"
	"fmt"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// chartSpec is the spec of a HelmChart, or a HelmRelease's template for one.
type chartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                SourceRef `json:"sourceRef"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
}

// addChart finds the chart as source-controller would. If it sets none, the Result says why.
func (r *release) addChart(ctx context.Context, env *app.Env, chart *helm.Release) (result app.Result, err error) {
	// Most charts are remote. Saying so takes no lookup and no position.
	if env.Fetcher == nil && (r.Spec.Chart != nil && r.Spec.Chart.Spec.SourceRef.Kind == helmRepository || r.Spec.ChartRef != nil && r.Spec.ChartRef.Kind == ociRepository) {
		return app.NotFetched(remote.Chart), nil
	}
	if r.Spec.Chart != nil {
		return r.Spec.Chart.Spec.add(ctx, env, chart, r.object.Namespace, r.spec().Nearest("chart", "spec"))
	}
	if r.Spec.ChartRef == nil {
		return app.Unavailable("it names no chart"), nil
	}
	ref := r.Spec.ChartRef.In(r.object.Namespace)
	chart.Declared = r.spec().Nearest("chartRef", "name")
	if ref.Kind == externalArtifact.Kind {
		return chartSpec{Chart: ".", SourceRef: ref}.add(ctx, env, chart, ref.Namespace, r.spec().Nearest("chartRef"))
	}
	found := ref.Lookup(ctx, env)
	var helmChart struct {
		Spec chartSpec `json:"spec"`
	}
	var s source
	switch {
	case found.Object != nil && ref.Kind == "HelmChart" && found.Decode(&helmChart) == nil:
		return helmChart.Spec.add(ctx, env, chart, ref.Namespace, found.Node().Nearest("spec"))
	case found.Object != nil && ref.Kind == ociRepository && found.Decode(&s) == nil:
		chart.Files = env.Files
		chart.Chart, result, err = env.Fetch(ctx, s.remote(remote.Chart), revisionIn(found.Object))
		return result, err
	}
	return sourceIsNotHere(ref), nil
}

func sourceIsNotHere(ref SourceRef) app.Result {
	return app.Unavailable(fmt.Sprintf("its source %s is not in the input", ref))
}

func (c chartSpec) add(ctx context.Context, env *app.Env, chart *helm.Release, namespace string, written manifest.Node) (result app.Result, err error) {
	ref := c.SourceRef.In(namespace)
	chart.Declared, chart.IgnoreMissingDefaults = written.Nearest("chart"), c.IgnoreMissingValuesFiles
	if ref.Kind == helmRepository {
		var s source
		if found := ref.Lookup(ctx, env); found.Object == nil || found.Decode(&s) != nil {
			return sourceIsNotHere(ref), nil
		}
		at := chart.Declared
		if c.Version != "" {
			at = written.Nearest("version")
		}
		chart.Files, chart.DefaultsFrom = env.Files, c.ValuesFiles
		chart.Chart, result, err = env.Fetch(ctx, remote.Source{Kind: remote.Chart, URL: s.Spec.URL, Name: c.Chart, Version: cmp.Or(c.Version, "*")}, at)
		return result, err
	}
	artifact, result, err := Resolve(ctx, env, ref, c.Chart)
	if artifact == nil || err != nil {
		return result, err
	}
	path := inside(artifact.Top, c.Chart)
	if result, ok := artifact.Require(env, path, chart.Declared); !ok {
		return result, nil
	}
	// These files may lie outside the chart, anywhere in the artifact.
	var defaults helm.Release
	for i, name := range c.ValuesFiles {
		file := inside(artifact.Top, name)
		if c.IgnoreMissingValuesFiles && !files.Exists(artifact.Files, file) {
			continue
		}
		if result, ok := artifact.Require(env, file, written.Get("valuesFiles").Item(i)); !ok {
			return result, nil
		}
		if result, ok := defaults.AddValuesFile(env, artifact.Files, file, written.Get("valuesFiles").Item(i)); !ok {
			return result, nil
		}
	}
	chart.Defaults, chart.DefaultSources, chart.ValuesFiles = defaults.Values, defaults.Sources, defaults.ValuesFiles
	chart.Files, chart.Chart = artifact.Files, path
	return app.Result{}, nil
}
