package kustomize_test

import (
	"slices"
	"testing"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func TestFieldsLeadToWhereTheyWereWritten(t *testing.T) {
	enter(t, tree{
		"base/all.yaml": service + "---\n" + deployment,
		"base/" + top:   "resources: [all.yaml]\nnamePrefix: a-\n",
		"proxy.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: mill}
spec:
  template:
    spec:
      containers:
      - name: proxy
        workingDir: /srv
`,
		"paused.yaml": "- op: add\n  path: /spec/paused\n  value: true\n",
		"part/" + top: `apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- patch: |
    apiVersion: v1
    kind: Service
    metadata: {name: tug}
    spec:
      type: NodePort
`,
		top: `resources: [base]
components: [part]
namespace: quay
nameSuffix: -z
labels:
- pairs: {tier: gold}
replicas:
- {name: mill, count: 7}
images:
- name: proxy
  newTag: v9
configMapGenerator:
- name: other
- name: made
  literals: [A=b]
patches:
- path: proxy.yaml
- {path: paused.yaml, target: {kind: Deployment}}
- target: {kind: Service}
  patch: |
    - op: add
      path: /spec/ports/-
      value:
        port: 81
`,
	})
	_, objects := render(t)
	const containers = "spec.template.spec.containers"
	for _, c := range []struct{ kind, field, want string }{
		{"Service", "spec.ports[0].port", "base/all.yaml:7"},
		{"Service", "spec.ports[1].port", top + ":24"},
		{"Service", "spec.type", "part/" + top + ":9"},
		{"Service", "spec.selector", "base/all.yaml:5"}, // absent
		{"Service", "metadata.namespace", top + ":3"},
		{"Service", "metadata.labels.tier", top + ":6"},
		{"Deployment", "apiVersion", "base/all.yaml:9"},
		{"Deployment", containers + "[0].name", "base/all.yaml:20"},
		{"Deployment", "spec.replicas", top + ":8"},
		{"Deployment", "spec.paused", "paused.yaml:2"},
		// The merge puts the patched container first.
		{"Deployment", containers + "[0].workingDir", "proxy.yaml:9"},
		{"Deployment", containers + "[0].image", top + ":11"},
		{"Deployment", containers + "[1].image", "base/all.yaml:19"},
		{"ConfigMap", "data.A", top + ":14"},
	} {
		i := slices.IndexFunc(objects, func(o *manifest.Object) bool {
			return o.Kind == c.kind && (c.kind != "ConfigMap" || o.Content["data"] != nil)
		})
		if got := objects[i].Locate(c.field).String(); got != c.want {
			t.Errorf("%s %s is at %s, want %s", c.kind, c.field, got, c.want)
		}
	}
}
