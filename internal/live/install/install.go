// Package install puts manifests into a cluster, in an order that works.
package install

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Read returns the objects of files and folders. Any fault in their text is an error.
func Read(ctx context.Context, paths []string, stdin io.Reader) (objects []*manifest.Object, err error) {
	for _, path := range paths {
		files, err := manifest.List(ctx, []string{path}, manifest.Options{Stdin: stdin})
		if err != nil {
			return nil, err
		}
		before := len(objects)
		err = manifest.Scan(ctx, files, "", func(object *manifest.Object) error {
			switch {
			case len(object.Faults) > 0:
				return object.Err()
			case len(object.Encrypted) > 0:
				return fmt.Errorf("%s:%d: it is encrypted with SOPS: decrypt it first", object.File.Path, object.Line)
			case object.Skip == "":
				objects = append(objects, object)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(objects) == before {
			return nil, fmt.Errorf("%s holds no objects", path)
		}
	}
	return objects, manifest.RefuseCRDPatches(objects)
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
