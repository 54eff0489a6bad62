package kustomize_test

import (
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// tree holds files' contents, by their paths.
type tree map[string]string

const (
	top = "kustomization.yaml"

	service = `apiVersion: v1
kind: Service
metadata:
  name: tug
spec:
  ports:
  - port: 80
`
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: mill
spec:
  replicas: 1
  template:
    spec:
      containers:
      - name: mill
        image: mill:1
      - name: proxy
        image: proxy:1
`
	plugin = "apiVersion: example.com/v1\nkind: Stamp\nmetadata: {name: stamp}\n"
)

// enter makes a new working folder with the files, and with tug.yaml and mill.yaml.
func enter(t *testing.T, files tree) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, tree{"tug.yaml": service, "mill.yaml": deployment})
	write(t, files)
}

func write(t T, files tree) {
	t.Helper()
	for name, text := range files {
		WriteFile(t, filepath.FromSlash(name), text)
	}
}

// render returns the one app of the working folder, and its objects.
func render(t *testing.T) (built *app.App, objects []*manifest.Object) {
	t.Helper()
	w := Must(workspace.Open(t.Context(), []string{"."}, workspace.Options{}))(t)
	if len(w.Apps) != 1 {
		t.Fatalf("got %d apps, want 1", len(w.Apps))
	}
	Check(t, w.Scan(t.Context(), func(object *manifest.Object) error {
		if w.AppOf(object.File) != nil && object.Kind != "" {
			objects = append(objects, object)
		}
		return nil
	}))
	return w.Apps[0], objects
}

func kindsOf(objects []*manifest.Object) string {
	var kinds []string
	for _, object := range objects {
		kinds = append(kinds, object.Kind)
	}
	return strings.Join(kinds, " ")
}

// kustomizeBuild is the kustomize command, on the disk.
func kustomizeBuild(folder string) ([]byte, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), folder)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
