package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// ErrNoCRD is returned for input that holds none.
var ErrNoCRD = errors.New("no CustomResourceDefinition")

// RequireCRDApps returns an error if an app that has to do with CRDs failed, since its CRDs may then be
// missing or unpatched. Other apps, and parts that are only not available here, do not count.
func (w *Workspace) RequireCRDApps() error {
	for _, a := range w.Apps {
		if _, failed := a.FirstError(); failed && !a.Fallback && w.mentionsCRDs(a) {
			return notRendered(a)
		}
	}
	return nil
}

func (w *Workspace) mentionsCRDs(a *app.App) bool {
	return a.Output.Mentions(manifest.CRDKind.Kind) || slices.ContainsFunc(w.listing.files, func(file *manifest.File) bool {
		return w.outputs[a].mayUse(file) && file.Mentions(manifest.CRDKind.Kind)
	})
}

// CRDs returns the CustomResourceDefinitions, in order. It is an error if one of them cannot be
// read, or is only a patch for one.
func (w *Workspace) CRDs(ctx context.Context) (crds []*manifest.Object, err error) {
	if err := w.RequireCRDApps(); err != nil {
		return nil, err
	}
	objects, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		switch {
		case !object.MayBeCRD():
		case object.Content == nil || object.Kind == "":
			return nil, object.Err()
		case object.IsCRDPatch():
			return nil, unusedPatch(object)
		default:
			crds = append(crds, object)
		}
	}
	if len(crds) == 0 {
		return nil, ErrNoCRD
	}
	return crds, nil
}

// CompleteCRDs is CRDs for a command that writes them to a cluster. A kustomization
// that has to do with CRDs must be rendered in full, and each CRD's text must be clean.
func (w *Workspace) CompleteCRDs(ctx context.Context) ([]*manifest.Object, error) {
	for _, a := range w.Apps {
		if a.Status != report.Rendered && !a.Fallback && w.mentionsCRDs(a) {
			return nil, notRendered(a)
		}
	}
	crds, err := w.CRDs(ctx)
	for _, crd := range crds {
		err = cmp.Or(err, crd.Err())
	}
	return crds, err
}

// RefuseCRDPatches returns an error if objects hold both a CRD and a patch for it. Neither alone is what a cluster would get.
func RefuseCRDPatches(objects []*manifest.Object) error {
	whole := map[string]bool{}
	for _, object := range objects {
		whole[object.Name] = whole[object.Name] || object.Name != "" && object.Content != nil && !object.IsCRDPatch()
	}
	if i := slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.IsCRDPatch() && whole[o.Name] }); i >= 0 {
		return unusedPatch(objects[i])
	}
	return nil
}

func unusedPatch(object *manifest.Object) error {
	return fmt.Errorf("%s: this looks like a kustomize patch for a CRD, and no kustomization here uses it: name the folder of the kustomization that does, or only the CRDs", object.Position())
}
