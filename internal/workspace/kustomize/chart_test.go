package kustomize_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
)

var chartFiles = tree{
	"base/charts/shop/Chart.yaml":  "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
	"base/charts/shop/values.yaml": "tone: plain\nsizes: {small: 1, large: 2}\nlist: [a, b]\n",
	"base/charts/shop/crds/k.yaml": "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: kilns.pottery.example}\n",
	"base/charts/shop/templates/a.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  namespace: {{ .Release.Namespace }}
  tone: {{ .Values.tone }}
  all: {{ toJson .Values | quote }}
`,
	"base/charts/shop/templates/hooks.yaml": `apiVersion: v1
kind: ServiceAccount
metadata: {name: before, annotations: {helm.sh/hook: pre-install}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: test, annotations: {helm.sh/hook: test}}
`,
	"base/one.yaml": "tone: one\nsizes: {small: 10}\nlist: [c]\n",
	"base/two.yaml": "tone: two\nsizes: {large: null}\n",
}

func TestChartsEqualKustomizesOwn(t *testing.T) {
	NeedProgram(t, "helm")
	enter(t, chartFiles)
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	options.PluginConfig.HelmConfig.Enabled, options.PluginConfig.HelmConfig.Command = true, "helm"
	some := func(t *rapid.T, lines ...string) (text string) {
		for _, line := range lines {
			if rapid.Bool().Draw(t, line) {
				text += line + "\n"
			}
		}
		return text
	}
	kustomizations := rapid.Custom(func(t *rapid.T) tree {
		return tree{
			"base/" + top: "helmCharts:\n- name: shop\n  valuesMerge: " + rapid.SampledFrom([]string{"merge", "override", "replace"}).Draw(t, "merge") + "\n" +
				some(t, "  releaseName: east", "  namespace: own", "  valuesFile: one.yaml", "  additionalValuesFiles: [two.yaml]", "  includeCRDs: true",
					"  skipHooks: true", "  skipTests: true", "  valuesInline: {tone: inline, sizes: {huge: 3000000}, list: [d]}", "namespace: inner"),
			top: "resources: [base]\n" + some(t, "namespace: outer", "namePrefix: a-"),
		}
	})
	for seed := range 20 {
		files := kustomizations.Example(seed)
		write(t, files)
		want := Must(Must(krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), "."))(t).AsYaml())(t)
		built, _ := render(t)
		if got := bytes.Join(built.Documents, []byte("---\n")); !bytes.Equal(got, want) {
			t.Fatalf("%s\ngives\n%s\nand kustomize\n%s", files, got, want)
		}
	}
}

func TestAChartsFieldsLeadToWhereTheyWereWritten(t *testing.T) {
	for want, entry := range map[string]string{
		"base/kustomization.yaml:4":      "\n  valuesInline:\n    tone: inline",
		"base/one.yaml:1":                "\n  valuesFile: one.yaml",
		"base/charts/shop/values.yaml:1": "",
	} {
		enter(t, chartFiles)
		write(t, tree{top: "resources: [base]\nnamePrefix: a-", "base/" + top: "helmCharts:\n- name: shop" + entry + "\n  skipHooks: true"})
		if _, objects := render(t); len(objects) != 1 {
			t.Errorf("%s: got %q, want one object", want, kindsOf(objects))
		} else if got := objects[0].Locate("data.tone").String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAChartThatFailsCostsOnlyItself(t *testing.T) {
	for want, entry := range map[string]string{
		"kustomization.yaml:2: there is no chart at charts/gone":         "{name: gone}",
		"kustomization.yaml:2: gone.yaml does not exist":                 "{name: shop, valuesFile: gone.yaml}",
		"kustomization.yaml:2: kustomize does not load":                  "{name: shop, valuesFile: " + os.DevNull + "}",
		"charts/shop/templates/a.yaml:3: metadata.name: duplicate field": "{name: shop}",
	} {
		enter(t, tree{
			top: "resources: [tug.yaml]\nhelmCharts: [" + entry + "]", "charts/shop/Chart.yaml": chartFiles["base/charts/shop/Chart.yaml"],
			"charts/shop/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, name: b}\n",
		})
		w := Must(workspace.Open(t.Context(), []string{"."}, workspace.Options{}))(t)
		built := w.Apps[slices.IndexFunc(w.Apps, func(a *app.App) bool { return a.Kind == kustomize.Kind })]
		found, _ := built.FirstError()
		if got := found.Err("").Error(); built.Status != report.Partial || len(built.Documents) != 1 || !strings.HasPrefix(got, want) {
			t.Errorf("got %s with %d objects and %s, want %s", built.Status, len(built.Documents), got, want)
		}
	}
}

func TestAChartWithoutAllItsValuesIsRenderedOnlyInPart(t *testing.T) {
	for _, file := range []string{"http://127.0.0.1:1/values.yaml", "encrypted.yaml"} {
		enter(t, chartFiles)
		write(t, tree{
			top: "resources: [base, tug.yaml]", "base/" + top: "helmCharts: [{name: shop, skipHooks: true, valuesFile: '" + file + "'}]",
			"base/encrypted.yaml": "tone: hidden\nsops: {mac: sum}\n",
		})
		built, objects := render(t)
		if built.Status != report.Partial || !strings.Contains(built.Reason, file) || strings.Contains(built.Hint, "--fetch") || len(objects) != 2 {
			t.Fatalf("%s: got %s (%s; %s) with %s", file, built.Status, built.Reason, built.Hint, kindsOf(objects))
		}
		for i, object := range objects {
			if got, want := built.Uncertain(i), object.Kind == "ConfigMap"; got != want {
				t.Errorf("%s: the %s is uncertain: got %t, want %t", file, object.Kind, got, want)
			}
		}
	}
}
