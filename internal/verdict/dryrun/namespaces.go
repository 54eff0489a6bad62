package dryrun

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace").GroupKind()

// AddNamespaces makes the labels of the source's Namespaces count where built-in
// validation reads them. Pod Security and policies need Enforce. The labels count
// even if the server refuses the Namespace, so that its error causes no others.
func (s *Server) AddNamespaces(ctx context.Context, source Source) error {
	manifests, err := source(namespaceKind)
	if err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, content := range manifests {
		namespace := newNamespace((&unstructured.Unstructured{Object: content}).GetName())
		written, _ := valueAt(content, []step{{key: "metadata"}, {key: "labels"}}).(map[string]any)
		for key, value := range written {
			namespace.Labels[key], _ = value.(string)
		}
		put(&s.namespaces, namespace.Name, namespace)
	}
	return ctx.Err()
}

// put makes the map on first use.
func put[K comparable, V any](entries *map[K]V, key K, value V) {
	if *entries == nil {
		*entries = map[K]V{}
	}
	(*entries)[key] = value
}

// newNamespace is a Namespace that was just created with only a name.
func newNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}},
		Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
		Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
	}
}

// namespaceLister finds a server's Namespaces. One that was not added exists too.
type namespaceLister struct {
	server   *Server
	enforced bool
}

func (l namespaceLister) Get(name string) (*corev1.Namespace, error) {
	if namespace, ok := l.server.enforced().namespaces[name]; ok {
		return namespace, nil
	}
	for server := range l.server.lineage() {
		if namespace, ok := server.namespaces[name]; ok && !l.enforced {
			return namespace, nil
		}
	}
	return newNamespace(name), nil
}

func (namespaceLister) List(labels.Selector) ([]*corev1.Namespace, error) {
	return nil, errors.ErrUnsupported
}

// namespaceClient finds the server in the request's context, so that forks can
// share storage and admission plugins. These only call Get.
type namespaceClient struct {
	corev1client.NamespaceInterface
	enforced bool
}

func (c namespaceClient) Get(ctx context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return namespaceLister{writeOf(ctx).server, c.enforced}.Get(name)
}
