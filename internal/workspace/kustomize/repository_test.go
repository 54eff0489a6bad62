package kustomize

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var settings = []string{
	"namespace: quay", "namePrefix: a-", "nameSuffix: -z", "commonAnnotations: {team: dock}",
	"labels: [{pairs: {tier: gold}, includeSelectors: true}]", "buildMetadata: [originAnnotations]",
	"configMapGenerator: [{name: made, literals: [A=1, B=no]}]", "sortOptions: {order: fifo}",
	`patches: [{target: {kind: Service}, patch: "- {op: add, path: /spec/type, value: NodePort}"}]`,
}

const base = `apiVersion: v1
kind: Service
metadata: {name: tug}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: tug}
`

// Builds ask kustomize for origins and read through a guard. Neither may show in the output.
func TestBuildsEqualKustomizesOwn(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string) { WriteFile(t, filepath.Join(folder, name), text) }
	write("base/tug.yaml", base)
	write("base/kustomization.yaml", "resources: [tug.yaml]")
	rapid.Check(t, func(r *rapid.T) {
		for overlay := range 3 {
			text := "resources: [../base]\n"
			for _, line := range rapid.SliceOfDistinct(rapid.SampledFrom(settings), rapid.ID).Draw(r, "settings") {
				text += line + "\n"
			}
			write(fmt.Sprintf("overlay%d/kustomization.yaml", overlay), text)
		}
		tree := Must(Resolve(t.Context(), Must(manifest.List(t.Context(), []string{folder}, manifest.Options{}))(r), Options{}))(r)
		if len(tree.Files) != 3 {
			r.Fatalf("got %d files for 3 overlays", len(tree.Files))
		}
		options := krusty.MakeDefaultOptions()
		options.Reorder = krusty.ReorderOptionUnspecified
		for _, file := range tree.Files {
			want := Must(Must(krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Dir(file.Path)))(r).AsYaml())(r)
			var got [][]byte
			for _, object := range tree.Build(file).objects {
				got = append(got, object.text)
			}
			if joined := bytes.Join(got, []byte("---\n")); !bytes.Equal(joined, want) {
				r.Fatalf("%s gives\n%s\nand kustomize\n%s", file.Path, joined, want)
			}
		}
	})
}
