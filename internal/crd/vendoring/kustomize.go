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

// withPatches returns the CRDs as the kustomizations among a source's files build them. A CRD stays
// as it is written if no complete build changes it, or if two builds disagree.
func withPatches(ctx context.Context, written tree, fetched []crdsource.File) (tree, error) {
	source := files.NewTree(nil)
	for _, file := range fetched {
		source.Add(filepath.Join(files.Top(), filepath.Join("/", file.Name)), file.Content)
	}
	w, err := workspace.Open(ctx, []string{"."}, workspace.Options{Files: source, Depth: workspace.AsKubectl})
	if err != nil || len(w.Apps) == 0 {
		return written, err
	}
	crds, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	if err != nil {
		return nil, err
	}
	built, disputed := map[string]map[string]any{}, map[string]bool{}
	for _, crd := range crds {
		path := pathOf(crd.Defines().Group, crd.Plural())
		if a := w.AppOf(crd.File); a != nil && a.Status == report.Rendered && written[path] != nil {
			disputed[path] = disputed[path] || built[path] != nil && !reflect.DeepEqual(built[path], crd.Content)
			built[path] = crd.Content
		}
	}
	patched := maps.Clone(written)
	for path, content := range built {
		objects, err := objectsOf(path, written[path])
		if err == nil && !disputed[path] && !reflect.DeepEqual(objects[0].Content, content) {
			patched[path], err = compact(content)
		}
		if err != nil {
			return nil, err
		}
	}
	return patched, nil
}
