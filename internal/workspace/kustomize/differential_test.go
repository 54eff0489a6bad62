package kustomize_test

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
	"github.com/crdkit/crdkit/internal/workspace"
)

// settings are lines of a kustomization. Some fail, always or beside others.
var settings = []string{
	"namespace: quay", "namePrefix: a-", "NameSuffix: -z", `nameSuffix: "010"`,
	`commonAnnotations: {team: dock, wet: "no", empty: ""}`, "commonLabels: {app: mill}",
	"labels: [{pairs: {tier: gold}, includeSelectors: true}, {pairs: {size: '1e3'}}]",
	"buildMetadata: [originAnnotations]", "buildMetadata: [transformerAnnotations]", "buildMetadata: [managedByLabel]",
	"sortOptions: {order: fifo}", "generatorOptions: {disableNameSuffixHash: true}",
	"configMapGenerator: [{name: made, literals: [A=1, B=no]}]",
	"configMapGenerator: [{name: made, behavior: merge, envs: [a.env]}]",
	"configMapGenerator: [{name: own, files: [kustomization.yaml, other=a.env]}]",
	"secretGenerator: [{name: key, env: a.env, type: Opaque}]",
	"replicas: [{name: mill, count: 0}]", "replicas: [{name: mill, count: 20000000}]", "replicas: [{name: nobody, count: 1}]",
	`images: [{name: mill, newTag: "1.10"}, {name: proxy, newName: gate}]`,
	"components: [../component]", "components: [../gone]",
	"patches: [{path: scale.yaml}]", "patchesStrategicMerge: [scale.yaml]",
	`patchesStrategicMerge: ["{apiVersion: v1, kind: Service, metadata: {name: tug}, $patch: delete}"]`,
	`patches: [{target: {kind: Service}, patch: "- {op: add, path: /spec/type, value: NodePort}"}]`,
	`patches: [{target: {kind: Service}, patch: "- {op: add, path: /metadata/annotations/a, value: b}"}]`,
	`patches: [{target: {kind: Service}, patch: "- {op: replace, path: /metadata/annotations, value: {a: b}}"}]`,
	`patchesJson6902: [{target: {version: v1, kind: Service, name: tug}, patch: "- {op: add, path: /metadata/annotations/a, value: b}"}]`,
	`patchesJson6902: [{target: {version: v1, kind: Service, name: tug}, patch: "- {op: remove, path: /metadata/annotations}"}]`,
	"replacements: [{source: {kind: Service}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.name]}]}]",
	"replacements: [{source: {kind: Service, fieldPath: metadata.annotations}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.metadata.annotations], options: {create: true}}]}]",
	`transformers: ["{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: t-, fieldSpecs: [{path: metadata/name}]}"]`,
	"vars: [{name: TUG, objref: {apiVersion: v1, kind: Service, name: tug}}]",
	"resource: [typo.yaml]",
}

// Builds rewrite each kustomization, ask for origins and read through a guard. None of that may show.
func TestBuildsEqualKustomizesOwn(t *testing.T) {
	enter(t, tree{
		"base/tug.yaml":    service + "---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: tug, annotations: {}}\n",
		"base/mill.yaml":   deployment,
		"component/" + top: "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {part: extra}\n",
	})
	for _, folder := range []string{"base/", "overlay/"} {
		write(t, tree{folder + "a.env": "C=3\n", folder + "scale.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: mill}, spec: {replicas: 2}}"})
	}
	compare := func(r T, base, overlay []string) {
		files := tree{
			"base/" + top:    "resources: [tug.yaml, mill.yaml] # a comment\n" + strings.Join(base, "\n"),
			"overlay/" + top: "resources: [../base]\n" + strings.Join(overlay, "\n"),
		}
		write(r, files)
		w := Must(workspace.Open(t.Context(), []string{"overlay"}, workspace.Options{}))(r)
		built := w.Apps[0]
		want, err := kustomizeBuild("overlay")
		if _, failed := built.FirstError(); failed != (err != nil) || !failed && built.Status != report.Rendered {
			r.Fatalf("%v\nis %s (%s), and kustomize's error is %v", files, built.Status, built.Reason, err)
		}
		if got := bytes.Join(built.Documents, []byte("---\n")); err == nil && !bytes.Equal(got, want) {
			r.Fatalf("%v gives\n%s\nand kustomize\n%s", files, got, want)
		}
	}
	for _, setting := range settings {
		t.Run("alone", func(t *testing.T) {
			compare(t, nil, []string{setting})
			compare(t, []string{setting}, nil)
		})
	}
	lines := rapid.SliceOfNDistinct(rapid.SampledFrom(settings), 0, 4, func(line string) string {
		key, _, _ := strings.Cut(line, ":")
		return strings.ToLower(key)
	})
	rapid.Check(t, func(r *rapid.T) { compare(r, lines.Draw(r, "base"), lines.Draw(r, "overlay")) })
}
