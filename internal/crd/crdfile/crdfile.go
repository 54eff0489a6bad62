// Package crdfile decodes CustomResourceDefinitions, and keeps the text that they came from.
package crdfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// CRD is a definition with the server's defaults filled in. It is not validated.
type CRD struct {
	*apiextensionsv1.CustomResourceDefinition
	// Source gives the positions of its fields.
	Source *manifest.Object
}

// Read returns a workspace's CRDs, by name. Of two with one name the later wins.
func Read(ctx context.Context, w *workspace.Workspace) ([]CRD, error) {
	objects, err := w.CRDs(ctx)
	if err != nil {
		return nil, err
	}
	byName := map[string]CRD{}
	for _, object := range objects {
		if byName[object.Name], err = Decode(object); err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b CRD) int { return cmp.Compare(a.Source.Name, b.Source.Name) }), nil
}

// ReadFiles is Read for files that are already in memory.
func ReadFiles(ctx context.Context, files []*manifest.File) ([]CRD, error) {
	return Read(ctx, workspace.Of(files))
}

// Decode reads one object as a CRD. Unknown fields are dropped.
func Decode(object *manifest.Object) (CRD, error) {
	if object.Content == nil || object.Kind == "" {
		return CRD{}, object.Err()
	}
	crd := new(apiextensionsv1.CustomResourceDefinition)
	err := object.Decode(crd)
	if object.APIVersion != manifest.CRDAPIVersion {
		err = fmt.Errorf("it is %s, and Kubernetes serves only %s", object.APIVersion, manifest.CRDAPIVersion)
	}
	if err != nil {
		return CRD{}, fmt.Errorf("%s: CRD %s: %w", object.Position(), object.Name, err)
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	return CRD{crd, object}, nil
}
