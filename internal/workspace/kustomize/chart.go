package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/crdkit/crdkit/internal/workspace/app"
	fetched "github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// renderChart follows kustomize's HelmChartInflationGenerator, which can only run the helm program.
func (o *origin) renderChart(ctx context.Context, e *entry) (result app.Result, err error) {
	var chart types.HelmChart
	encoded, _ := json.Marshal(e.value) // it came from this type
	if err := json.Unmarshal(encoded, &chart); err != nil {
		return result, err
	}
	at := o.nodeOf(e)
	defer func() {
		for i, why := range result.Missing {
			result.Missing[i] = fmt.Sprintf("it uses the Helm chart %s (%s)", chart.Name, strings.Replace(why, "its chart is ", "", 1))
		}
	}()
	if chart.Name == "" {
		return app.Failure(at, "chart name cannot be empty", ""), nil
	}
	globals, _ := e.owner.fields["helmGlobals"].(map[string]any)
	home, _ := globals["chartHome"].(string)
	if home = e.resolve(cmp.Or(home, types.HelmDefaultHome)); chart.Version != "" && chart.Repo != "" {
		home = filepath.Join(home, chart.Name+"-"+chart.Version)
	}
	release := helm.Release{
		Files: o.source, Chart: files.Real(o.source, filepath.Join(home, chart.Name)), Declared: at.Nearest("name"),
		Name: cmp.Or(chart.ReleaseName, "release-name"), Namespace: cmp.Or(chart.Namespace, o.namespaceOver(e.owner)),
		SkipCRDs: !chart.IncludeCRDs, SkipHooks: chart.SkipHooks, SkipTests: chart.SkipTests, KubeVersion: chart.KubeVersion, APIVersions: chart.ApiVersions,
	}
	if chart.NameTemplate != "" && !strings.Contains(chart.NameTemplate, "{{") {
		release.Name = chart.NameTemplate
	}
	if failure := o.addValues(&release, e, chart); failure != nil {
		return *failure, nil
	}
	if !files.IsFolder(o.source, release.Chart) {
		if chart.Repo == "" {
			return app.Failure(release.Declared, fmt.Sprintf("there is no chart at %s, and no repo to pull it from", o.display(release.Chart)), ""), nil
		}
		source := fetched.Source{Kind: fetched.Chart, URL: chart.Repo, Name: chart.Name, Version: chart.Version}
		if chart.Devel {
			source.Version = cmp.Or(source.Version, ">0.0.0-0")
		}
		release.Files = o.env.Files
		if release.Chart, result, err = o.env.Fetch(ctx, source, at.Nearest("version")); release.Chart == "" {
			return result, err
		}
	}
	return helm.Render(ctx, o.env, release)
}

// namespaceOver returns the namespace of a kustomization, or of the nearest one that builds on it.
func (o *origin) namespaceOver(k *kustomization) string {
	for _, outer := range o.built.chain[slices.Index(o.built.chain, k):] {
		if outer == k || slices.ContainsFunc(outer.entries, func(e *entry) bool {
			return slices.Contains(folderKeys, e.key) && len(e.paths()) == 1 && files.Real(o.source, e.resolve(e.paths()[0])) == k.folder()
		}) {
			if namespace, _ := outer.fields["namespace"].(string); namespace != "" {
				return namespace
			}
			k = outer
		}
	}
	return ""
}

// addValues merges valuesFile with valuesInline as kustomize does, and then the additional files as helm does.
func (o *origin) addValues(release *helm.Release, e *entry, chart types.HelmChart) (failure *app.Result) {
	at := o.nodeOf(e)
	read := func(name string, field manifest.Node) map[string]any {
		path := files.Real(o.source, e.resolve(name))
		switch {
		case failure != nil:
		case remote().MatchString(name):
			release.ValuesIncomplete = unavailableRemote(name).Error()
		case !files.Exists(o.source, path):
			failure = new(app.Failure(field, name+" "+errMissingFile.Error(), ""))
		case !files.Within(e.owner.folder(), path):
			failure = new(app.Failure(field, "kustomize does not load "+name+", which is outside the kustomization's folder", ""))
		default:
			release.Values = nil
			if result, ok := release.AddValuesFile(o.env, o.source, path, field); !ok {
				failure = &result
			}
			return release.Values
		}
		return nil
	}
	// Without a valuesFile kustomize takes the chart's own, which matters only if that overrides the inline values.
	own := filepath.Join(release.Chart, "values.yaml")
	if chart.ValuesFile == "" && chart.ValuesMerge == "merge" && files.Exists(o.source, own) {
		chart.ValuesFile = own
	}
	if chart.ValuesFile != "" && (chart.ValuesMerge != "replace" || len(chart.ValuesInline) == 0) {
		release.Values = read(chart.ValuesFile, at.Nearest("valuesFile"))
	}
	inline := helm.ValueSource{Node: at.Get("valuesInline")}
	var err error
	switch chart.ValuesMerge {
	case "merge":
		release.Values, err = merge(release.Values, chart.ValuesInline)
		release.Sources = slices.Insert(release.Sources, 0, inline)
	case "", "override", "replace":
		release.Values, err = merge(chart.ValuesInline, release.Values)
		release.Sources = append(release.Sources, inline)
	default:
		return new(app.Failure(at.Nearest("valuesMerge"), "valuesMerge must be one of merge, override and replace", ""))
	}
	if err != nil {
		return new(app.Failure(at.Nearest("valuesInline"), "kustomize cannot merge these values with the file's", ""))
	}
	for i, name := range chart.AdditionalValuesFiles {
		merged := release.Values
		release.Values = helm.MergeValues(merged, read(name, at.Get("additionalValuesFiles").Item(i)))
	}
	return failure
}

// merge is kustomize's merge of values, in which the first overrides the second.
func merge(first, second map[string]any) (map[string]any, error) {
	if len(first) == 0 || len(second) == 0 {
		return helm.MergeValues(second, first), nil
	}
	source, err := kyaml.FromMap(first)
	if err != nil {
		return nil, err
	}
	target, err := kyaml.FromMap(second)
	if err != nil {
		return nil, err
	}
	if target, err = merge2.Merge(source, target, kyaml.MergeOptions{}); err != nil {
		return nil, err
	}
	// Helm reads the result from a file, so its numbers are floats.
	var merged map[string]any
	text, err := target.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &merged)
	}
	return merged, err
}

// markAsHelmGenerated adds the annotation that keeps a kustomization's namespace off a chart's objects. The build removes it.
func markAsHelmGenerated(object *manifest.Object) []byte {
	text := object.Document().Text
	node, err := kyaml.Parse(string(text))
	if err != nil || node.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true")) != nil {
		return text // the build says what is wrong with it
	}
	if marked, err := node.String(); err == nil {
		return []byte(marked)
	}
	return text
}
