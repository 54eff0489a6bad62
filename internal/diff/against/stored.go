package against

import (
	"context"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/crdfile"
	"github.com/crdkit/crdkit/internal/dryrun"
	"github.com/crdkit/crdkit/internal/manifest"
)

// Schema judges objects that were read from a cluster by one CRD.
type Schema struct{ server *dryrun.Server }

// NewSchema compiles nothing until it is used.
func NewSchema(crd *apiextensionsv1.CustomResourceDefinition) (Schema, error) {
	crd = crd.DeepCopy()
	crd.APIVersion, crd.Kind = manifest.CRDAPIVersion, manifest.CRDKind.Kind
	server, err := serve([]crdfile.CRD{{CustomResourceDefinition: crd, Source: &manifest.Object{File: &manifest.File{Path: crd.Name}, Line: 1}}}, "")
	return Schema{server}, err
}

// Faults says why an object could not be created anew, or gives "".
func (s Schema) Faults(ctx context.Context, object *unstructured.Unstructured) (string, error) {
	content := maps.Clone(object.Object)
	content["metadata"] = map[string]any{"name": object.GetName(), "namespace": object.GetNamespace()}
	causes, err := judge(ctx, s.server, &manifest.Object{APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Content: content})
	var faults []string
	for _, cause := range causes {
		faults = append(faults, strings.TrimPrefix(cause.Field+": "+cause.Message, ": "))
	}
	slices.Sort(faults)
	return strings.Join(faults, "; "), err
}
