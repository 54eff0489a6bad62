// Package install puts manifests into a cluster, in an order that works.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Read returns the objects that kubectl would apply from files and folders. Each path must
// give some, and anything that is broken or cannot be rendered is an error.
func Read(ctx context.Context, paths []string, stdin io.Reader) ([]*manifest.Object, error) {
	return read(ctx, paths, workspace.Options{Stdin: stdin, Depth: workspace.AsKubectl}, (*workspace.Workspace).Objects)
}

// ReadCRDs is Read for only the CRDs. What is wrong with other objects does not count.
func ReadCRDs(ctx context.Context, paths []string) ([]*manifest.Object, error) {
	return read(ctx, paths, workspace.Options{Depth: workspace.AsKubectl}, (*workspace.Workspace).CompleteCRDs)
}

func read(ctx context.Context, paths []string, options workspace.Options, pick func(*workspace.Workspace, context.Context) ([]*manifest.Object, error)) (objects []*manifest.Object, err error) {
	for _, path := range paths {
		w, err := workspace.Open(ctx, []string{path}, options)
		if err != nil {
			return nil, err
		}
		switch found, err := pick(w, ctx); {
		case errors.Is(err, workspace.ErrNoCRD):
			return nil, fmt.Errorf("%s holds %w", path, err)
		case err != nil:
			return nil, err
		case len(found) == 0:
			return nil, fmt.Errorf("%s holds no objects", path)
		default:
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

// IsCRD says whether an object is a CustomResourceDefinition.
func IsCRD(object *manifest.Object) bool {
	return object.GroupVersionKind().GroupKind() == manifest.CRDKind.GroupKind()
}

// CRDs picks the CRDs among objects. Of two with one name, the later wins.
func CRDs(objects []*manifest.Object) (crds []*manifest.Object) {
	for _, object := range objects {
		if IsCRD(object) {
			crds = append(slices.DeleteFunc(crds, func(other *manifest.Object) bool { return other.Name == object.Name }), object)
		}
	}
	return crds
}
