package definition

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// definingCRD leads from a custom resource's kind, apiVersion or key to its place in the CRD.
func (r request) definingCRD(ctx context.Context) ([]report.Position, error) {
	kind, path := schema.FromAPIVersionAndKind(r.at.APIVersion, r.at.Kind), r.at.Node.Path()
	if kind.Group == "" || len(path) == 0 {
		return nil, nil
	}
	field := r.at.Node.Field()
	if r.at.Role != cursor.Key && field != "kind" && field != "apiVersion" {
		return nil, nil
	}
	crd, err := r.crdOf(ctx, kind.GroupKind())
	if crd == nil {
		return nil, err
	}
	spec := crd.Node().Get("spec")
	node := spec.Get("versions").ItemWith("name", kind.Version)
	switch {
	case field == "kind":
		node = spec.Get("names", "kind")
	case field != "apiVersion":
		if node = schemaOf(node.Get("schema", "openAPIV3Schema"), path); !node.Exists() {
			return nil, nil
		}
	case !node.Exists():
		node = spec.Nearest("versions")
	}
	position := crd.PositionOf(node, "")
	position.File = cmp.Or(position.File, crd.File.Path)
	return []report.Position{position}, nil
}

func schemaOf(node manifest.Node, path []*cursor.Node) manifest.Node {
	for _, step := range path {
		switch property := node.Get("properties", step.Key); {
		case step.IsItem:
			node = node.Get("items")
		case property.Exists():
			node = property
		default:
			node = node.Get("additionalProperties")
		}
	}
	return node
}

// crdOf returns the CRD that wins for a kind, or nil. One that an app renders keeps its origin.
func (r request) crdOf(ctx context.Context, kind schema.GroupKind) (*manifest.Object, error) {
	w, err := r.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	own, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	if err != nil {
		return nil, err
	}
	if crd := lastDefining(own, kind); crd != nil {
		return crd, nil
	}
	known, err := r.CRDs(ctx)
	for _, crd := range slices.Backward(known) {
		if crd.Defines == kind {
			return r.readCRD(ctx, crd)
		}
	}
	return nil, err
}

func (r request) readCRD(ctx context.Context, crd workspace.SkimmedCRD) (*manifest.Object, error) {
	file := crd.Origin[:strings.LastIndexByte(crd.Origin, ':')]
	w, err := workspace.Open(ctx, []string{file}, workspace.Options{Files: r.Files, Depth: workspace.OwnApps})
	if err != nil {
		return nil, err
	}
	objects, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	return lastDefining(objects, crd.Defines), err
}

func lastDefining(objects []*manifest.Object, kind schema.GroupKind) *manifest.Object {
	for _, object := range slices.Backward(objects) {
		if object.Kind == manifest.CRDKind.Kind && object.Defines() == kind {
			return object
		}
	}
	return nil
}
