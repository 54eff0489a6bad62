package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// CustomAPIs implements app.Workspace. An app does not see its own output, nor that of its other variants.
func (p *planner) CustomAPIs(ctx context.Context, from *app.App) (apis []string) {
	p.Postpone.NeedCRDs("")
	l := &p.lookups
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, x := range append([]*index{p.workspace.listing}, l.outputs...) {
		if x != p.workspace.listing {
			if owner := p.workspace.byOutput[x.files[0]]; owner == nil || owner == from || owner.Fallback && owner.Anchor == from.Anchor {
				continue
			}
		}
		if x.apis == nil {
			crds, err := x.all(ctx, manifest.CRDKind.Kind)
			l.err, x.apis = cmp.Or(l.err, err), []string{}
			for _, crd := range crds {
				x.apis = append(x.apis, manifest.ServedAPIs(crd.Content)...)
			}
		}
		apis = append(apis, x.apis...)
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}
