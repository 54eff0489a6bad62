package controllers

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/kubernetes/pkg/controller/namespace"
	"k8s.io/kubernetes/pkg/controller/namespace/deletion"
)

// discoverer lists the namespaced resources. Upstream's deleter ends the
// process if its first call finds none, so that call gets a harmless answer:
// it only primes a cache of unsupported verbs.
func (c *clients) discoverer() func() ([]*metav1.APIResourceList, error) {
	var firstCall sync.Once
	return func() (resources []*metav1.APIResourceList, err error) {
		firstCall.Do(func() { resources = []*metav1.APIResourceList{{GroupVersion: "v1"}} })
		if resources != nil {
			return resources, nil
		}
		return c.typed.Discovery().ServerPreferredNamespacedResources()
	}
}

// newUpstreamNamespaceController is upstream's controller. It waits five seconds for every
// replica to see that a namespace is terminating.
func newUpstreamNamespaceController(ctx context.Context, c *clients) (controller, error) {
	return namespace.NewNamespaceController(ctx, c.typed, c.metadata, c.discoverer(), c.informers.Core().V1().Namespaces(), 5*time.Minute, corev1.FinalizerKubernetes), nil
}

// fastNamespaceController drives upstream's deleter without that wait.
type fastNamespaceController struct {
	deleter deletion.NamespacedResourcesDeleterInterface
	queue   workqueue.TypedRateLimitingInterface[string]
}

const (
	// admissionLag lets creates that were admitted before the deletion reach storage.
	admissionLag = 50 * time.Millisecond
	// longestRetry can be long, since each deleted object triggers a retry.
	longestRetry = 30 * time.Second
)

func newFastNamespaceController(ctx context.Context, c *clients) (controller, error) {
	n := fastNamespaceController{
		deleter: deletion.NewNamespacedResourcesDeleter(ctx, c.typed.CoreV1().Namespaces(), c.metadata, c.typed.CoreV1(), c.discoverer(), corev1.FinalizerKubernetes),
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](admissionLag, longestRetry)),
	}
	enqueueIfTerminating := func(object any) {
		if namespace, ok := object.(*corev1.Namespace); ok && namespace.DeletionTimestamp != nil {
			n.queue.AddAfter(namespace.Name, admissionLag)
		}
	}
	namespaces := c.informers.Core().V1().Namespaces()
	c.onDelete = func(name string) {
		if namespace, err := namespaces.Lister().Get(name); err == nil {
			enqueueIfTerminating(namespace)
		}
	}
	_, err := namespaces.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueueIfTerminating,
		UpdateFunc: func(_, object any) { enqueueIfTerminating(object) },
	})
	return n, err
}

func (n fastNamespaceController) Run(ctx context.Context, workers int) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for n.next(ctx) {
			}
		})
	}
	<-ctx.Done()
	n.queue.ShutDown()
	running.Wait()
}

func (n fastNamespaceController) next(ctx context.Context) bool {
	name, shutDown := n.queue.Get()
	if shutDown {
		return false
	}
	defer n.queue.Done(name)
	// The deleter reports what blocks it in the namespace's conditions.
	if n.deleter.Delete(ctx, name) != nil {
		n.queue.AddRateLimited(name)
	} else {
		n.queue.Forget(name)
	}
	return true
}
