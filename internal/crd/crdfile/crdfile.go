// Package crdfile reads CustomResourceDefinitions, with the text that they came from.
package crdfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// ErrNone is returned for input that holds no CRD.
var ErrNone = errors.New("no CustomResourceDefinition")

// CRD is a definition with the server's defaults filled in. It is not validated.
type CRD struct {
	*apiextensionsv1.CustomResourceDefinition
	// Source gives its place, and the positions of its fields.
	Source *manifest.Object
}

// Read returns the CRDs in files and folders, by name. Of two with one name the
// later wins. Other objects are left out. A CRD that cannot be read, or a patch for one, is an error.
func Read(ctx context.Context, paths []string, options manifest.Options) ([]CRD, error) {
	files, err := manifest.List(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	return ReadFiles(ctx, files)
}

// ReadFiles is Read for files that are already listed.
func ReadFiles(ctx context.Context, files []*manifest.File) ([]CRD, error) {
	byName := map[string]CRD{}
	var sources []*manifest.Object
	err := manifest.Scan(ctx, files, manifest.CRDKind.Kind, func(object *manifest.Object) error {
		if object.Skip != "" || object.Kind != manifest.CRDKind.Kind && object.Kind != "" {
			return nil
		}
		crd, err := Decode(object)
		if err == nil {
			byName[crd.Name], sources = crd, append(sources, object)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := manifest.RefuseCRDPatches(sources); err != nil {
		return nil, err
	}
	if len(byName) == 0 {
		return nil, ErrNone
	}
	crds := make([]CRD, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		crds = append(crds, byName[name])
	}
	return crds, nil
}

// Decode reads one object as a CRD. Unknown fields are dropped.
func Decode(object *manifest.Object) (CRD, error) {
	if object.Content == nil || object.Kind == "" {
		return CRD{}, object.Err()
	}
	crd := new(apiextensionsv1.CustomResourceDefinition)
	encoded, err := json.Marshal(object.Content)
	if err == nil {
		err = json.Unmarshal(encoded, crd)
	}
	if object.APIVersion != manifest.CRDAPIVersion {
		err = fmt.Errorf("it is %s, and Kubernetes serves only %s", object.APIVersion, manifest.CRDAPIVersion)
	}
	if err != nil {
		return CRD{}, fmt.Errorf("%s:%d: CRD %s: %w", object.File.Path, object.Line, object.Name, err)
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	return CRD{crd, object}, nil
}
