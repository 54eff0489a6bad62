package controllers

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/pkg/controller/namespace"
	"k8s.io/kubernetes/pkg/controller/namespace/deletion"
)

// discoverer lists the namespaced resources. Upstream's deleter ends the
// process if its first call finds none, so that call gets a harmless answer:
// it only primes a cache of unsupported verbs.
func (c *clients) discoverer() func() ([]*metav1.APIResourceList, error) {
	var wasCalled atomic.Bool
	return func() ([]*metav1.APIResourceList, error) {
		if !wasCalled.Swap(true) {
			return []*metav1.APIResourceList{{GroupVersion: "v1"}}, nil
		}
		return c.typed.Discovery().ServerPreferredNamespacedResources()
	}
}

// newUpstreamNamespaceController is upstream's controller. It waits five seconds for every
// replica to see that a namespace is terminating.
func newUpstreamNamespaceController(ctx context.Context, c *clients) (controller, error) {
	return namespace.NewNamespaceController(ctx, c.typed, c.metadata, c.discoverer(), c.informers.Core().V1().Namespaces(), 5*time.Minute, corev1.FinalizerKubernetes), nil
}

// admissionLag lets creates that were admitted before the deletion reach storage.
const admissionLag = 50 * time.Millisecond

// newFastNamespaceController drives upstream's deleter without that wait. The
// deleter reports what blocks it in the namespace's conditions.
func newFastNamespaceController(ctx context.Context, c *clients) (controller, error) {
	deleter := deletion.NewNamespacedResourcesDeleter(ctx, c.typed.CoreV1().Namespaces(), c.metadata, c.typed.CoreV1(), c.discoverer(), corev1.FinalizerKubernetes)
	r := newReconciler(deleter.Delete)
	enqueueIfTerminating := func(namespace *corev1.Namespace) {
		if namespace.DeletionTimestamp != nil {
			r.queue.AddAfter(namespace.Name, admissionLag)
		}
	}
	namespaces := c.informers.Core().V1().Namespaces()
	c.onDelete = func(name string) {
		if namespace, err := namespaces.Lister().Get(name); err == nil {
			enqueueIfTerminating(namespace)
		}
	}
	return r, onChange(namespaces.Informer(), enqueueIfTerminating)
}

// newStrandedPodRemover finishes the deletion of a terminating namespace's Pods whose
// node is absent, which no kubelet will do. Upstream's Pod collector would also
// delete such Pods when nobody has asked.
func (c *clients) newStrandedPodRemover() (controller, error) {
	core := c.informers.Core().V1()
	r := newReconciler(c.removeStrandedPods)
	enqueueIfTerminating := func(name string) {
		if namespace, err := core.Namespaces().Lister().Get(name); err == nil && namespace.DeletionTimestamp != nil {
			r.queue.AddAfter(name, admissionLag)
		}
	}
	return r, errors.Join(
		onChange(core.Namespaces().Informer(), func(namespace *corev1.Namespace) { enqueueIfTerminating(namespace.Name) }),
		onChange(core.Pods().Informer(), func(pod *corev1.Pod) { enqueueIfTerminating(pod.Namespace) }))
}

func (c *clients) removeStrandedPods(ctx context.Context, namespace string) error {
	pods, err := c.informers.Core().V1().Pods().Lister().Pods(namespace).List(labels.Everything())
	if err != nil {
		return err
	}
	byNode := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		if grace := pod.DeletionGracePeriodSeconds; pod.Spec.NodeName != "" && grace != nil && *grace > 0 {
			byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
		}
	}
	var retry []error
	for node, pods := range byNode {
		if _, err := c.typed.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			retry = append(retry, cmp.Or(err, errors.New("the node may yet be deleted")))
			continue
		}
		for _, pod := range pods {
			now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
			retry = append(retry, c.typed.CoreV1().Pods(namespace).Delete(ctx, pod.Name, now))
		}
	}
	return errors.Join(retry...)
}
