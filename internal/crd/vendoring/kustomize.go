package vendoring

import (
	"context"
	"maps"
	"path/filepath"
	"reflect"

	"github.com/crdkit/crdkit/internal/crd/vendoring/crdsource"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// buildCRDs returns the CRDs that the kustomizations among a source's files give, by their vendored paths.
// It leaves out those of a build that is not complete, and those on which two builds disagree.
func buildCRDs(ctx context.Context, fetched []crdsource.File) (map[string]map[string]any, error) {
	source := files.NewTree(nil)
	for _, file := range fetched {
		source.Add(filepath.Join(files.Top(), filepath.Join("/", file.Name)), file.Content)
	}
	w, err := workspace.Open(ctx, []string{"."}, workspace.Options{Files: source, Depth: workspace.AsKubectl})
	if err != nil || len(w.Apps) == 0 {
		return nil, err
	}
	crds, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	if err != nil {
		return nil, err
	}
	built, disputed := map[string]map[string]any{}, map[string]bool{}
	for _, crd := range crds {
		path := pathOf(crd.Defines().Group, crd.Plural())
		if a := w.AppOf(crd.File); a != nil && a.Status == report.Rendered {
			disputed[path] = disputed[path] || built[path] != nil && !reflect.DeepEqual(built[path], crd.Content)
			built[path] = crd.Content
		}
	}
	maps.DeleteFunc(built, func(path string, _ map[string]any) bool { return disputed[path] })
	return built, nil
}
