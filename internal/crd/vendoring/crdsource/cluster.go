package crdsource

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/text/yamltext"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func readCluster(ctx context.Context, connect func() (*rest.Config, error)) ([]File, error) {
	if connect == nil {
		return nil, errors.New("there is no cluster to read")
	}
	config, err := connect()
	if err != nil {
		return nil, err
	}
	crds, err := crdfile.List(ctx, config)
	if err != nil {
		return nil, err
	}
	if len(crds) == 0 {
		return nil, errors.New("the cluster has no CRDs")
	}
	return stableFiles(crds)
}

// stableFiles writes live CRDs without what differs from one server or day to the next.
func stableFiles(crds []*apiextensionsv1.CustomResourceDefinition) (files []File, err error) {
	for _, crd := range crds {
		delete(crd.Annotations, corev1.LastAppliedConfigAnnotation)
		if client := conversionClient(crd); client != nil {
			client.CABundle = nil // injected, and rotated
		}
		content, err := yamltext.Marshal(map[string]any{
			"apiVersion": manifest.CRDAPIVersion,
			"kind":       manifest.CRDKind.Kind,
			"metadata":   metav1.ObjectMeta{Name: crd.Name, Labels: crd.Labels, Annotations: crd.Annotations},
			"spec":       crd.Spec,
		})
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: crd.Name + ".yaml", Content: content})
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

func conversionClient(crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.WebhookClientConfig {
	if conversion := crd.Spec.Conversion; conversion != nil && conversion.Webhook != nil {
		return conversion.Webhook.ClientConfig
	}
	return nil
}
