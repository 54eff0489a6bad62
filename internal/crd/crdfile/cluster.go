package crdfile

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/crdkit/crdkit/internal/text/yamltext"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// pageSize is small because a CRD can be megabytes.
const pageSize = 25

// List returns a cluster's CRDs, with their status.
func List(ctx context.Context, config *rest.Config) (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	client, err := clientset.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.ApiextensionsV1().CustomResourceDefinitions().List(ctx, options)
	})
	pages.PageSize = pageSize
	err = pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		crd := object.(*apiextensionsv1.CustomResourceDefinition)
		crd.APIVersion, crd.Kind, crd.ManagedFields = manifest.CRDAPIVersion, manifest.CRDKind.Kind, nil
		crds = append(crds, crd)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the cluster's CRDs: %w", err)
	}
	return crds, nil
}

// readCluster is List with a text for each CRD, in which findings can have positions.
func readCluster(ctx context.Context, config *rest.Config, wanted func(*apiextensionsv1.CustomResourceDefinition) bool) ([]CRD, error) {
	live, err := List(ctx, config)
	if err != nil {
		return nil, err
	}
	var files []*manifest.File
	for _, crd := range live {
		if !wanted(crd) {
			continue
		}
		delete(crd.Annotations, corev1.LastAppliedConfigAnnotation)
		text, err := yamltext.Marshal(crd)
		if err != nil {
			return nil, err
		}
		files = append(files, manifest.FromBytes("cluster/"+crd.Name+".yaml", text))
	}
	if len(files) == 0 {
		return nil, nil
	}
	return ReadFiles(ctx, files)
}
