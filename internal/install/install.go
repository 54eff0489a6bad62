// Package install puts manifests into a cluster, in an order that works.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/crdkit/crdkit/internal/crdready"
	"github.com/crdkit/crdkit/internal/manifest"
)

const (
	fieldManager = "crdkit"
	crdTimeout   = time.Minute
)

var crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// Read returns the objects of files and folders. Any fault in their text is an error.
func Read(ctx context.Context, paths []string) (objects []*manifest.Object, err error) {
	for _, path := range paths {
		files, err := manifest.List(ctx, []string{path}, manifest.Options{})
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
	return objects, nil
}

// IsCRD says whether an object is a CustomResourceDefinition.
func IsCRD(object *manifest.Object) bool { return kindOf(object).GroupKind() == crdKind }

func kindOf(object *manifest.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.APIVersion, object.Kind)
}

// Apply sends objects by server-side apply: CRDs first, until they are served,
// then namespaces, then the rest, and last what could refuse the others.
func Apply(ctx context.Context, config *rest.Config, objects []*manifest.Object) error {
	if len(objects) == 0 {
		return nil
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	// Of two CRDs with one name, the later wins.
	crds := map[string]*manifest.Object{}
	for _, object := range objects {
		if IsCRD(object) {
			crds[object.Name] = object
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, crd := range crds {
		group.Go(func() error {
			applied, err := apply(groupCtx, client.Resource(kindOf(crd).GroupVersion().WithResource("customresourcedefinitions")), crd)
			if err == nil {
				waiting, cancel := context.WithTimeout(groupCtx, crdTimeout)
				defer cancel()
				err = crdready.Wait(waiting, config, applied.GetName())
			}
			return placed(crd, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(discoverer))
	others := slices.DeleteFunc(slices.Clone(objects), IsCRD)
	slices.SortStableFunc(others, func(a, b *manifest.Object) int { return cmp.Compare(stage(a), stage(b)) })
	for _, object := range others {
		kind := kindOf(object)
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return placed(object, err)
		}
		var resource dynamic.ResourceInterface = client.Resource(mapping.Resource)
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			resource = client.Resource(mapping.Resource).Namespace(cmp.Or(object.Namespace, metav1.NamespaceDefault))
		}
		if _, err := apply(ctx, resource, object); err != nil {
			return placed(object, err)
		}
	}
	return nil
}

func stage(object *manifest.Object) int {
	switch group := kindOf(object).Group; {
	case group == "" && object.Kind == "Namespace":
		return 0
	case group == "" && object.Kind == "ServiceAccount", group == "scheduling.k8s.io", group == "node.k8s.io":
		return 1 // a Pod is refused without those that it names
	case group == "admissionregistration.k8s.io":
		return 3
	}
	return 2
}

func apply(ctx context.Context, resource dynamic.ResourceInterface, object *manifest.Object) (*unstructured.Unstructured, error) {
	content := &unstructured.Unstructured{Object: object.Content}
	// These tie an exported manifest to the cluster that it came from.
	content.SetResourceVersion("")
	content.SetUID("")
	content.SetManagedFields(nil)
	if object.Name == "" {
		return nil, errors.New("it has no metadata.name, which applying needs")
	}
	return resource.Apply(ctx, object.Name, content, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
}

func placed(object *manifest.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %s %s: %w", object.File.Path, object.Line, object.Kind, object.Name, err)
}
