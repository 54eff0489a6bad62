package helm

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

// install is a release whose chart and cluster are known. It is safe for concurrent use.
type install struct {
	Release
	loaded       *loaded
	capabilities *common.Capabilities
}

// output is the outcome of one run. It is cached, so it holds no position.
type output struct {
	// texts holds what each template gave, by Helm's name for it. It is set even if that is not YAML.
	texts     map[string]string
	documents []document
	// failure is Helm's error, and step is where it came from.
	failure error
	step    step
	// parts and values, which are the ones that the templates saw, are set as far as the run came.
	parts  *part
	values map[string]any
}

// edit changes a run's own chart and final values, just before the templates are executed.
type edit func(*chart.Chart, map[string]any)

// document is one manifest, hook or CRD.
type document struct {
	// template is Helm's name for its file, such as shop/charts/db/templates/service.yaml.
	template, text string
}

type step int

const (
	loading step = iota
	checkingVersion
	checkingValues
	executing
	sorting
)

// run takes the steps of Helm's install, up to the first request that would write.
func (in *install) run(ctx context.Context, values map[string]any, edits ...edit) *output {
	out := new(output)
	out.failure = in.fill(ctx, out, values, edits)
	return out
}

func (in *install) fill(ctx context.Context, out *output, values map[string]any, edits []edit) error {
	chart, err := in.loaded.newChart()
	if err != nil {
		return err
	}
	out.parts = partsOf(chart)
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return err
	}
	out.step = checkingVersion
	if wanted, version := chart.Metadata.KubeVersion, in.capabilities.KubeVersion.String(); wanted != "" && !chartutil.IsCompatibleRange(wanted, version) {
		return fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, version)
	}
	out.step = checkingValues
	options := common.ReleaseOptions{Name: in.Name, Namespace: in.Namespace, Revision: 1, IsInstall: true}
	top, err := valuesutil.ToRenderValuesWithSchemaValidation(chart, values, options, in.capabilities, true)
	if err != nil {
		return err
	}
	out.values, _ = asMap(top["Values"])
	for _, edit := range edits {
		edit(chart, out.values)
	}
	out.step = executing
	if out.texts, err = (engine.Engine{}).RenderWithContext(ctx, chart, top); err != nil {
		return err
	}
	out.step = sorting
	maps.DeleteFunc(out.texts, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, manifests, err := releaseutil.SortManifests(out.texts, nil, releaseutil.InstallOrder)
	for _, m := range manifests {
		out.documents = append(out.documents, document{m.Name, m.Content})
	}
	for _, hook := range hooks {
		out.documents = append(out.documents, document{hook.Path, hook.Manifest})
	}
	return err
}
