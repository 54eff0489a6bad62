package flux_test

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/flux"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var chartFiles = repository{
	"chart/Chart.yaml":  "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
	"chart/values.yaml": "tone: plain\nsize: 1\n",
	"chart/templates/a.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  namespace: {{ .Release.Namespace }}
  tone: {{ .Values.tone }}
  size: {{ .Values.size | quote }}
`,
}

// helmRelease returns a release whose chart is on line 7. The lines of its spec begin at line 9.
func helmRelease(spec ...string) string {
	return `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: flux-system}
spec:
  chart:
    spec:
      chart: ./chart
      sourceRef: {` + bootstrap + "}\n  " + strings.Join(spec, "\n  ") + "\n---\n"
}

// describeRelease gives a HelmRelease's status, findings and objects, and where each object's tone was written.
func describeRelease(t *testing.T, files repository) string {
	all := maps.Clone(chartFiles)
	maps.Copy(all, files)
	w := open(t, all.write(t), workspace.Options{})
	for _, a := range w.Apps {
		if a.Kind != flux.ReleaseKind {
			continue
		}
		text := describe(t, a)
		Check(t, w.Scan(t.Context(), func(object *manifest.Object) error {
			if object.File == a.Output {
				write := a.Prepare(object)
				text += fmt.Sprintf("%s at %s, server-side %t, never updated %t, findings %d\n",
					object.Kind, object.Locate("data.tone"), write.ServerSide, write.NeverUpdated, len(object.Findings))
			}
			return nil
		}))
		return text
	}
	t.Fatalf("no HelmRelease among %v", w.Report())
	return ""
}

func TestHelmReleases(t *testing.T) {
	const (
		fromSettings = "valuesFrom: [{kind: ConfigMap, name: settings}]"
		hook         = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop, annotations: {helm.sh/hook: pre-install}}\n"
		crd          = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: kilns.pottery.example}\n"
		patchAll     = `postRenderers: [{kustomize: {patches: [{target: {name: ".*"}, patch: '[{"op": "add", "path": "/patched", "value": 1}]'}]}}]`
	)
	only := func(spec ...string) repository { return repository{"r.yaml": helmRelease(spec...)} }
	for name, s := range map[string]testCase{
		"defaults":         {files: only(), want: `^rendered\n.*name: shop}.*namespace: flux-system.*tone: plain.*server-side true`},
		"target namespace": {files: only("targetNamespace: yard"), want: `name: yard-shop}.*namespace: yard`},
		"long name":        {files: only("targetNamespace: " + strings.Repeat("a", 60)), want: `name: a{40}-[0-9a-f]{12}}`},
		"client-side":      {files: only("install: {serverSideApply: false}"), want: `server-side false`},
		"inline values":    {files: only("values:", "  tone: warm", "  size: 2000000"), want: `tone: warm.*size: "2e\+06".* at r.yaml:10`},
		"inline values outrank a ConfigMap's": {
			files: repository{"r.yaml": helmRelease(fromSettings, "values: {size: 3}"), "s.yaml": configMap("settings", `values.yaml: "tone: warm\nsize: 2"`)},
			want:  `^rendered\n.*tone: warm.*size: "3".* at s.yaml:4`,
		},
		"a generated ConfigMap leads to its file": {
			files: repository{
				"app/r.yaml": helmRelease(fromSettings), "app/prod.yaml": "size: 2\n\ntone: warm\n",
				"app/kustomization.yaml": "namespace: flux-system\nresources: [r.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: settings, files: [values.yaml=prod.yaml]}]\n",
			},
			want: `^rendered\n.*tone: warm.* at app/prod.yaml:3`,
		},
		"target path": {
			files: repository{"r.yaml": helmRelease("valuesFrom: [{kind: ConfigMap, name: settings, valuesKey: a, targetPath: tone}]"), "s.yaml": configMap("settings", "a: warm")},
			want:  `tone: warm`,
		},
		"an unread value is no cause for an error": {
			files: only("valuesFrom: [{kind: Secret, name: a, targetPath: list}, {kind: Secret, name: a, targetPath: 'list[2]'}]"),
			want:  `^unrendered its values from Secret a were not read\n$`,
		},
		"missing key": {
			files: repository{"r.yaml": helmRelease(fromSettings), "s.yaml": configMap("settings", "values.yml: ''")},
			want:  `^failed\nerror r.yaml:9 ConfigMap settings has no key values.yaml .*values.yml`,
		},
		"values that are no map": {
			files: repository{"r.yaml": helmRelease(fromSettings), "s.yaml": configMap("settings", "values.yaml: '[tulip'")},
			want:  `^failed\nerror r.yaml:9 Flux cannot read`, never: "tulip",
		},
		"optional and absent": {files: only("valuesFrom: [{kind: Secret, name: more, optional: true}]"), want: `^rendered\n`},
		"a Secret is not read": {
			files: repository{"r.yaml": helmRelease("valuesFrom: [{kind: Secret, name: more}]"),
				"s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: more, namespace: flux-system}\nstringData: {values.yaml: 'tone: tulip'}\n"},
			want: `^partial its values from Secret more were not read.*tone: plain`, never: "tulip",
		},
		"values files replace the defaults": {
			files: repository{"r.yaml": helmRelease("    valuesFiles: [./values/prod.yaml]"), "values/prod.yaml": "\ntone: warm\n"},
			want:  `^rendered\n.*tone: warm\n  size: \n.* at values/prod.yaml:2`,
		},
		"missing values file": {files: only("    valuesFiles: [gone.yaml]"), want: `^failed\nerror r.yaml:9 path ./gone.yaml is not in`},
		"ignored values file": {files: only("    valuesFiles: [gone.yaml]", "    ignoreMissingValuesFiles: true"), want: `^rendered\n.*tone: plain`},
		"missing chart":       {files: repository{"r.yaml": strings.Replace(helmRelease(), "./chart", "./chard", 1)}, want: `^failed\nerror r.yaml:7 .*did you mean "chart"`},
		"remote chart": {
			files: repository{"r.yaml": strings.Replace(helmRelease(), bootstrap, "kind: HelmRepository, name: all", 1) + source("HelmRepository", "all", "url: 'https://yard.invalid'")},
			want:  `^unrendered its chart is remote\n$`,
		},
		"chartRef": {
			files: repository{"r.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop, namespace: flux-system}\nspec: {chartRef: {kind: HelmChart, name: shop}}\n---\n" +
				source("HelmChart", "shop", "chart: chart, sourceRef: {"+bootstrap+"}")},
			want: `^rendered\n.*tone: plain`,
		},
		"post-renderer": {
			files: only("postRenderers:", "- kustomize:", "    patches:", "    - patch: |", "        apiVersion: v1", "        kind: ConfigMap", "        metadata: {name: shop}", "        data: {tone: loud}"),
			want:  `^rendered\n.*tone: loud.* at r.yaml:16`,
		},
		"a value is traced through a post-renderer": {files: only("values: {tone: warm}", patchAll), want: `patched: 1.* at r.yaml:9`},
		"post-renderer with no target": {
			files: only("postRenderers:", "- kustomize:", "    patches:", `    - patch: "{apiVersion: v1, kind: Service, metadata: {name: gone}}"`),
			want:  `^partial.*error r.yaml:12 .*gone`,
		},
		"crds are not post-rendered": {
			files: repository{"r.yaml": helmRelease(patchAll), "chart/crds/k.yaml": crd},
			want:  `patched: 1.*kilns.pottery.example}\s+ConfigMap.*CustomResourceDefinition at chart/crds/k.yaml:\d, server-side true, never updated true`,
		},
		"crds are skipped": {files: repository{"r.yaml": helmRelease("install: {crds: Skip}"), "chart/crds/k.yaml": crd}, want: `^rendered`, never: "kilns"},
		"one object twice": {files: repository{"r.yaml": helmRelease(), "chart/templates/b.yaml": hook}, want: `error chart/templates/b.yaml:3 the chart gives ConfigMap shop twice`},
		"a hook apart":     {files: repository{"r.yaml": helmRelease("postRenderStrategy: separate"), "chart/templates/b.yaml": hook}, want: `^rendered\n.*never updated true`},
		"a variable with no value": {
			files: repository{"app/r.yaml": helmRelease("values: {tone: 'a-${TONE}'}"), "k.yaml": shop("postBuild: {substituteFrom: [{kind: Secret, name: hidden}]}")},
			want:  `^rendered\nunknown data.tone TONE\n`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := describeRelease(t, s.files)
			if !regexp.MustCompile("(?s)"+s.want).MatchString(got) || s.never != "" && strings.Contains(got, s.never) {
				t.Errorf("got\n%s\nwant %s\nnever %s", got, s.want, s.never)
			}
		})
	}
}
