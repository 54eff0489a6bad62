package helm

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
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
	// files gives the name in loaded.files of each template and CRD file, by Helm's name for it.
	files map[string]string
	// notes name what was not checked.
	notes []string
	// failure is a *schemaError, *fileError or *limitError, or else Helm's error. step is where it came from.
	failure error
	step    step
	// asked is the message of the required or fail that stopped a template, if one did.
	asked *string
	// parts and values, which are the ones that the templates saw, are set as far as the run came.
	parts  *part
	values map[string]any
	// analyze sets these.
	secrets *report.Secrets
	unused  []unusedValue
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
	out := &output{files: map[string]string{}}
	out.failure = in.fill(ctx, out, values, edits)
	return out
}

func (in *install) fill(ctx context.Context, out *output, values map[string]any, edits []edit) (err error) {
	if err := chartutil.ValidateReleaseName(in.Name); err != nil {
		return fmt.Errorf("release name %q: %w", in.Name, err)
	}
	chart := in.loaded.newChart()
	if len(in.DefaultsFrom) > 0 {
		if chart.Values, err = in.defaults(); err != nil {
			return err
		}
	} else if in.Defaults != nil {
		chart.Values = runtime.DeepCopyJSON(in.Defaults)
	}
	out.parts = partsOf(chart)
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return err
	}
	eachTemplate(chart, func(name string, file *common.File) { out.files[name] = in.loaded.nameOf(file.Data) })
	capabilities := in.capabilities.Copy()
	var crds []document
	if !in.SkipCRDs {
		for _, crd := range chart.CRDObjects() {
			name := filepath.ToSlash(crd.Filename)
			out.files[name] = in.loaded.nameOf(crd.File.Data)
			file := once(in.loaded, crdKey(out.files[name]), func() *crdFile { return newCRDFile(crd.File.Data) })
			for _, text := range file.documents {
				crds = append(crds, document{name, text})
			}
			if in.loaded.mentions("APIVersions") {
				capabilities.APIVersions = slices.Concat(capabilities.APIVersions, file.apis())
			}
		}
	}
	out.step = checkingVersion
	if wanted, version := chart.Metadata.KubeVersion, capabilities.KubeVersion.String(); wanted != "" && !chartutil.IsCompatibleRange(wanted, version) {
		return fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, version)
	}
	out.step = checkingValues
	options := common.ReleaseOptions{Name: in.Name, Namespace: in.Namespace, Revision: 1, IsInstall: true}
	top, err := valuesutil.ToRenderValuesWithSchemaValidation(chart, values, options, capabilities, true)
	if err != nil {
		return err
	}
	if out.values, _ = asMap(top["Values"]); !in.SkipSchema {
		if err := in.checkSchemas(out, chart, out.values); err != nil {
			return err
		}
	}
	for _, edit := range edits {
		edit(chart, out.values)
	}
	// Templates can change the values, and even make them hold themselves.
	out.step, out.values = executing, copyValue(out.values).(map[string]any)
	if out.texts, err = in.execute(ctx, out, chart, top); err != nil {
		return err
	}
	out.step = sorting
	maps.DeleteFunc(out.texts, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	sorter := in.loaded
	if len(edits) > 0 { // each edit's output is new, and not worth keeping
		sorter = new(loaded)
	}
	hooks, manifests, err := sorter.sortManifests(out.texts)
	if err != nil {
		return err
	}
	out.documents = crds
	for _, m := range manifests {
		out.documents = append(out.documents, document{m.Name, m.Content})
	}
	for _, hook := range hooks {
		if !in.SkipHooks && (!in.SkipTests || !slices.Contains(hook.Events, release.HookTest)) {
			out.documents = append(out.documents, document{hook.Path, hook.Manifest})
		}
	}
	return nil
}

// defaults merges the files that take the place of values.yaml.
func (in *install) defaults() (merged map[string]any, _ error) {
	for _, name := range in.DefaultsFrom {
		file := in.loaded.file(path.Clean(name))
		if file == nil && in.IgnoreMissingDefaults {
			continue
		} else if file == nil {
			return nil, fmt.Errorf("the chart has no values file %s", name)
		}
		values, finding := ParseValues(file.Data)
		if finding != nil {
			return nil, &fileError{file.Name, fmt.Errorf("line %d: %s", finding.Line, finding.Message)}
		}
		merged = MergeValues(merged, values)
	}
	if merged == nil {
		return in.loaded.parsed.Values, nil
	}
	return merged, nil
}

type crdKey string

// crdFile is one file of crds/.
type crdFile struct {
	documents []string
	// apis lists what it adds to discovery, since Helm installs it before it renders.
	apis func() []string
}

func newCRDFile(content []byte) *crdFile {
	parts := releaseutil.SplitManifests(string(manifest.DecodeText(content)))
	keys := slices.Collect(maps.Keys(parts))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	f := new(crdFile)
	for _, key := range keys {
		f.documents = append(f.documents, parts[key])
	}
	f.apis = sync.OnceValue(func() (apis []string) {
		documents, _ := manifest.FromBytes("crds.yaml", content).Documents() // a buffer can be read
		for _, document := range documents {
			for _, object := range document.Objects() {
				apis = append(apis, manifest.ServedAPIs(object.Content)...)
			}
		}
		return apis
	})
	return f
}
