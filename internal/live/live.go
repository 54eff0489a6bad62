// Package live finds a running cluster's CRDs, and pages through their objects.
package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/text/spelling"
)

// CRD is short for upstream's type.
type CRD = apiextensionsv1.CustomResourceDefinition

// Cluster holds the clients for one server.
type Cluster struct {
	Config  *rest.Config
	Dynamic dynamic.Interface
	Kube    kubernetes.Interface
	CRDs    crdclient.CustomResourceDefinitionInterface
	// PageSize is how many objects are held at a time.
	PageSize int64
}

// Connect makes the clients. It sends nothing.
func Connect(config *rest.Config) (*Cluster, error) {
	objects, dynamicErr := dynamic.NewForConfig(config)
	kube, kubeErr := kubernetes.NewForConfig(config)
	extensions, err := clientset.NewForConfig(config)
	if err = errors.Join(dynamicErr, kubeErr, err); err != nil {
		return nil, err
	}
	return &Cluster{config, objects, kube, extensions.ApiextensionsV1().CustomResourceDefinitions(), 500}, nil
}

// NoMatchError is a name that no CRD has.
type NoMatchError struct {
	Name string
	// Nearest is the CRD that was probably meant, if any.
	Nearest string
}

func (e *NoMatchError) Error() string {
	if e.Nearest == "" {
		return fmt.Sprintf("no matches for kind %q", e.Name)
	}
	return fmt.Sprintf("no matches for kind %q; %s", e.Name, spelling.Ask(e.Nearest))
}

// Find returns the CRDs of the names, or all with none. A name is a plural, a
// singular, a kind or a short name, with or without its group.
func (c *Cluster) Find(ctx context.Context, names ...string) (found []*CRD, err error) {
	if len(names) == 0 {
		return crdfile.List(ctx, c.Config)
	}
	for _, name := range names {
		crd, err := c.find(ctx, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(found, func(other *CRD) bool { return other.Name == crd.Name }) {
			found = append(found, crd)
		}
	}
	return found, nil
}

func (c *Cluster) find(ctx context.Context, name string) (*CRD, error) {
	// A full name needs no right to list.
	if crd, err := c.CRDs.Get(ctx, name, metav1.GetOptions{}); err == nil {
		return crd, nil
	}
	all, err := crdfile.List(ctx, c.Config)
	if err != nil {
		return nil, err
	}
	var match *CRD
	owners := map[string]string{}
	for _, crd := range all {
		names := crd.Spec.Names
		for _, short := range append([]string{names.Plural, names.Singular, strings.ToLower(names.Kind)}, names.ShortNames...) {
			for _, alias := range []string{short, short + "." + crd.Spec.Group} {
				owners[alias] = crd.Name
				if !strings.EqualFold(alias, name) {
					continue
				}
				if match != nil && match != crd {
					return nil, fmt.Errorf("%q may be %s or %s: give the full name", name, match.Name, crd.Name)
				}
				match = crd
			}
		}
	}
	if match == nil {
		return nil, &NoMatchError{name, owners[spelling.Nearest(strings.ToLower(name), slices.Sorted(maps.Keys(owners)))]}
	}
	return match, nil
}

// ReadVersion is the served version that needs the least conversion, or nil if none is served.
func ReadVersion(crd *CRD) (best *apiextensionsv1.CustomResourceDefinitionVersion) {
	for i := range crd.Spec.Versions {
		if version := &crd.Spec.Versions[i]; version.Served && (best == nil || version.Storage) {
			best = version
		}
	}
	return best
}

// HasStatus says whether a version's status is written through a subresource.
func HasStatus(version *apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return version.Subresources != nil && version.Subresources.Status != nil
}

// Resource reaches a CRD's objects in one version.
func (c *Cluster) Resource(crd *CRD, version string) dynamic.NamespaceableResourceInterface {
	return c.Dynamic.Resource(schema.GroupVersionResource{Group: crd.Spec.Group, Version: version, Resource: crd.Spec.Names.Plural})
}

// Pages hands over all objects, a page at a time, with an estimate of how many follow.
// When the continue token expires, it goes on from there in the newest state.
func (c *Cluster) Pages(ctx context.Context, resource dynamic.ResourceInterface, use func(page []unstructured.Unstructured, left int64) error) error {
	options := metav1.ListOptions{Limit: c.PageSize}
	for {
		page, err := resource.List(ctx, options)
		if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
			if next := expired.ErrStatus.Continue; next != "" && next != options.Continue {
				options.Continue = next
				continue
			}
		}
		if err != nil {
			return err
		}
		if err := use(page.Items, ptr.Deref(page.GetRemainingItemCount(), 0)); err != nil {
			return err
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

// Name returns NAMESPACE/NAME, or only the name of a cluster-scoped object.
func Name(object metav1.Object) string {
	return strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}
