package dryrun

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// namespaces is a cache in which every namespace exists: as it was added, or
// else as if it had just been created with only a name.
type namespaces struct{ cache.Indexer }

func newNamespaces() *namespaces {
	return &namespaces{cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)}
}

func (n *namespaces) GetByKey(name string) (any, bool, error) {
	if added, ok, err := n.Indexer.GetByKey(name); ok || err != nil {
		return added, ok, err
	}
	return &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}},
		Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
		Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
	}, true, nil
}

func (n *namespaces) lister() corev1listers.NamespaceLister {
	return corev1listers.NewNamespaceLister(n)
}

// namespaceClient serves the one call that validation makes to the server.
type namespaceClient struct {
	corev1client.NamespaceInterface
	namespaces *namespaces
}

func (c namespaceClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return c.namespaces.lister().Get(name)
}

// filledInformer is an informer that never runs, over a cache that is complete.
type filledInformer struct {
	cache.SharedIndexInformer
	indexer cache.Indexer
}

func (filledInformer) HasSynced() bool                        { return true }
func (filledInformer) SetTransform(cache.TransformFunc) error { return nil }
func (f filledInformer) GetIndexer() cache.Indexer            { return f.indexer }
