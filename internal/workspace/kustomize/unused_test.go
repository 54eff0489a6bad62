package kustomize_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

func patchFor(target string) string {
	return "- target: {" + target + "}\n  patch: '- {op: add, path: /spec/paused, value: true}'\n"
}

func TestUnusedPatches(t *testing.T) {
	const (
		mill      = "resources: [mill.yaml]\n"
		both      = "resources: [mill.yaml, tug.yaml]\n"
		component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
		flux      = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: yard, namespace: flux-system}\nspec:\n  path: ./a\n  sourceRef: {kind: GitRepository, name: flux-system}\n"
		argo      = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: yard}\nspec:\n  destination: {namespace: yard}\n  source:\n    repoURL: https://git.example/yard\n    path: a\n    kustomize:\n"
		release   = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: yard, namespace: flux-system}\nspec:\n  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}\n  postRenderers:\n  - kustomize:\n"
		remove    = "- target: {name: mill}\n  patch: '{$patch: delete, kind: Deployment, metadata: {name: any}}'\n"
	)
	users := func(patch, b string) tree {
		return tree{
			"c/" + top: component + "patches:\n" + patch, "a/" + top: "resources: [x.yaml]\ncomponents: [../c]\n", "a/x.yaml": service,
			"b/" + top: "resources: [" + b + "]\ncomponents: [../c]\n", "b/x.yaml": deployment,
		}
	}
	for name, test := range map[string]struct {
		files tree
		path  string
		want  string
	}{
		"misspelt name":                 {files: tree{top: mill + "patches:\n" + patchFor("name: mill") + patchFor("kind: Deployment, name: mil")}, want: `kustomization.yaml:5 did you mean "mill"?`},
		"misspelt kind":                 {files: tree{top: mill + "patches:\n" + patchFor("kind: Deploymnet")}, want: `kustomization.yaml:3 did you mean "Deployment"?`},
		"other version":                 {files: tree{top: mill + "patchesJson6902:\n" + patchFor("version: v1beta2, name: mill")}, want: `kustomization.yaml:3 it would match with the version "v1"`},
		"name before its prefix":        {files: tree{top: mill + "namePrefix: old-\npatches:\n" + patchFor("name: mill") + patchFor("name: m.*l")}},
		"name with a later prefix":      {files: tree{top: mill + "namePrefix: old-\npatches:\n" + patchFor("name: old-mill")}, want: `kustomization.yaml:4 it would match with the name "mill"`},
		"namespace that is set later":   {files: tree{top: mill + "namespace: yard\npatches:\n" + patchFor("namespace: yard")}, want: `kustomization.yaml:4 it would match with the namespace "default"`},
		"label that is set later":       {files: tree{top: mill + "labels: [{pairs: {a: b}}]\npatches:\n" + patchFor("labelSelector: a=b")}, want: "kustomization.yaml:4"},
		"patch that changes nothing":    {files: tree{top: mill + "namePrefix: a-\npatches:\n- target: {name: mill}\n  patch: '- {op: test, path: /kind, value: Deployment}'\n"}},
		"object that is then deleted":   {files: tree{top: both + "patches:\n" + patchFor("name: mill") + remove}},
		"object that was deleted":       {files: tree{top: both + "patches:\n" + remove + patchFor("name: mill")}, want: `kustomization.yaml:5 it would match with the name "tug"`},
		"object that is not printed":    {files: tree{top: "resources: [x.yaml, tug.yaml]\nimages: [{name: mill, newTag: b}]\npatches:\n" + patchFor("name: mill"), "x.yaml": strings.Replace(deployment, "metadata:", "metadata:\n  annotations: {config.kubernetes.io/local-config: 'true'}", 1)}},
		"base and its overlay's object": {files: tree{top: "resources: [a, mill.yaml]\n", "a/" + top: "resources: [x.yaml]\npatches:\n" + patchFor("name: mill"), "a/x.yaml": service}, want: `a/kustomization.yaml:3 it would match with the name "tug"`},
		"missing part":                  {files: tree{top: "resources: [mill.yaml, 'https://git.example/a']\npatches:\n" + patchFor("name: mil")}},
		"files that are still empty":    {files: tree{top: "resources: [x.yaml]\npatches:\n" + patchFor("name: mill"), "x.yaml": "# flux bootstrap fills this in\n"}},
		"generated name":                {files: tree{top: "configMapGenerator: [{name: clay}]\npatches:\n" + patchFor("name: clai")}, want: `kustomization.yaml:3 did you mean "clay"?`},
		"variable":                      {files: tree{top: mill + "patches:\n" + patchFor("name: '${NAME}'")}},

		"misspelt image":        {files: tree{top: mill + "images:\n- {name: mill, newTag: '1'}\n- {name: proxi, newName: proxy, newTag: '2'}\n"}, want: `kustomization.yaml:4 did you mean "proxy"?`},
		"image renamed in turn": {files: tree{top: mill + "images:\n- {name: mill, newName: a}\n- {name: a, newName: b}\n- {name: b, newName: c}\n"}},
		"image renamed by base": {files: tree{top: "resources: [a]\nimages: [{name: mill, newTag: '2'}]\n", "a/" + top: "resources: [x.yaml]\nimages: [{name: mill, newName: hub.example/mill}]\n", "a/x.yaml": deployment}, want: `kustomization.yaml:2 did you mean "hub.example/mill"?`},
		"configured image":      {files: tree{top: "resources: [x.yaml]\nconfigurations: [c.yaml]\nimages: [{name: mill, newTag: '2'}]\n", "c.yaml": "images: [{path: spec/runs}]\n", "x.yaml": plugin + "spec: {runs: mill}\n"}},

		"component with one user that matches": {files: users(patchFor("name: mill"), "x.yaml")},
		"component with none":                  {files: users(patchFor("name: tugs"), "x.yaml"), want: `c/kustomization.yaml:4 did you mean "tug"?`},
		"component with a user in part":        {files: users(patchFor("name: tugs"), "'https://git.example/a'")},
		"component outside the input":          {files: users(patchFor("name: mill"), "x.yaml"), path: "a"},
		"component for all of a kind":          {files: users(patchFor("kind: StatefulSet"), "x.yaml")},

		"Flux": {
			files: tree{"k.yaml": flux + "  images:\n  - {name: mill, newTag: '3'}\n  - {name: proxi, newTag: '3'}\n  patches:\n  - {target: {name: mil}, patch: '[]'}\n", "a/" + top: "resources: [x.yaml]\nimages: [{name: mill, newTag: '2'}]\n", "a/x.yaml": deployment},
			want:  `k.yaml:11 did you mean "mill"?; k.yaml:9 did you mean "proxy"?`,
		},
		"Argo CD": {
			files: tree{"k.yaml": argo + "      images:\n      - mill:2\n      - proxi=other:2\n", "a/" + top: "resources: [x.yaml]\n", "a/x.yaml": deployment},
			want:  `k.yaml:12 did you mean "proxy"?`,
		},
		"postRenderers": {
			files: tree{
				"k.yaml":           release + "      patches:\n      - {target: {name: mil}, patch: '[]'}\n      - {target: {kind: ServiceMonitor}, patch: '[]'}\n",
				"chart/Chart.yaml": "apiVersion: v2\nname: mill\nversion: 1.0.0\n", "chart/templates/x.yaml": deployment,
			},
			want: `k.yaml:9 did you mean "mill"?`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, test.files)
			w := Must(workspace.Open(t.Context(), []string{"./" + test.path}, workspace.Options{}))(t)
			var got []string
			for _, a := range w.Apps {
				for _, f := range a.Findings {
					if got = append(got, strings.TrimSpace(fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Hint))); f.Rule != app.RuleUnusedPatch {
						t.Errorf("got %+v", f)
					}
				}
				for _, document := range a.Documents {
					if strings.Contains(string(document), "probe") {
						t.Errorf("a probe is in the output:\n%s", document)
					}
				}
			}
			if got := strings.Join(got, "; "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
