package vendoring

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/crdkit/crdkit/internal/crd/vendoring/crdsource"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// builds is what the kustomizations among a source's files give.
type builds struct {
	// crds are by their vendored paths. They leave out those of a build that is not complete.
	crds map[string]map[string]any
	// disputed marks the paths on which two builds disagree, which crds leaves out too.
	disputed map[string]bool
	// failures name each kustomization that was not built in full, with the reason.
	failures []string
}

func buildCRDs(ctx context.Context, fetched []crdsource.File) (builds, error) {
	source := files.NewTree(nil)
	for _, file := range fetched {
		source.Add(filepath.Join(files.Top(), filepath.Join("/", file.Name)), file.Content)
	}
	w, err := workspace.Open(ctx, []string{"."}, workspace.Options{Files: source, Depth: workspace.AsKubectl})
	if err != nil || len(w.Apps) == 0 {
		return builds{}, err
	}
	crds, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	if err != nil {
		return builds{}, err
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
	result := builds{crds: built, disputed: disputed}
	for _, a := range w.Apps {
		if a.Status != report.Rendered {
			result.failures = append(result.failures, fmt.Sprintf("%s (%s)", a.File, a.Reason))
		}
	}
	return result, nil
}

// reviews name the vendored files that may lack their patches.
func (b builds) reviews(vendored tree) (reviews []string) {
	var disputed, notBuilt []string
	for _, path := range slices.Sorted(maps.Keys(vendored)) {
		if b.disputed[path] {
			disputed = append(disputed, path)
		} else if b.crds[path] == nil {
			notBuilt = append(notBuilt, path)
		}
	}
	if len(notBuilt) > 0 && len(b.failures) > 0 {
		reviews = append(reviews, fmt.Sprintf("kustomize patches may be missing from %s, since crdkit could not build %s; make --path include all that the build needs, or use --from-command",
			report.FirstFew(notBuilt, 3), report.FirstFew(b.failures, 3)))
	}
	if len(disputed) > 0 {
		reviews = append(reviews, fmt.Sprintf("no kustomize patches were applied to %s, since two kustomizations give different results; pick one with --path", report.FirstFew(disputed, 3)))
	}
	return reviews
}
