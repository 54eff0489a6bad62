// Package nodes simulates nodes and the kubelet on them. No container runs: a
// Pod's status moves as it would on a real node. Containers whose image the
// process package runs are local processes, and report what those do.
package nodes

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/process"
)

// MaxCount is the most nodes that Kubernetes supports in a cluster.
const MaxCount = 5000

const workers = 8

// Options configure a Kubelet.
type Options struct {
	// Count is the number of nodes, which are named node-1, node-2 and so on.
	Count int
	// Processes runs the containers of some images. If nil, all are simulated.
	Processes *process.Runner
}

// Kubelet is the kubelet of all the simulated nodes.
type Kubelet struct {
	nodes  *nodeController
	pods   *podController
	synced []cache.InformerSynced
}

// CheckCount returns an error if that many nodes cannot be simulated.
func CheckCount(count int) error {
	if count < 0 || count > MaxCount {
		return fmt.Errorf("cannot simulate %d nodes: the number must be from 0 to %d", count, MaxCount)
	}
	return nil
}

// New adds the informers that it needs to factory, which the caller then starts.
func New(client kubernetes.Interface, factory informers.SharedInformerFactory, options Options) (*Kubelet, error) {
	if err := CheckCount(options.Count); err != nil {
		return nil, err
	}
	k := &Kubelet{
		nodes: newNodeController(client, factory, options.Count),
		pods:  newPodController(client, factory, options.Processes),
	}
	core := factory.Core().V1()
	for _, informer := range []cache.SharedIndexInformer{
		core.Nodes().Informer(), core.Pods().Informer(), core.Services().Informer(),
		core.ConfigMaps().Informer(), core.Secrets().Informer(), core.PersistentVolumeClaims().Informer(),
	} {
		k.synced = append(k.synced, informer.HasSynced)
	}
	return k, nil
}

// Run registers the nodes and runs their Pods until ctx ends. It stops its
// processes before it returns, and can be called only once.
func (k *Kubelet) Run(ctx context.Context) {
	// cache.WaitForCacheSync looks only every 100 ms, which a short test would notice.
	for _, synced := range k.synced {
		if wait.PollUntilContextCancel(ctx, 2*time.Millisecond, true, func(context.Context) (bool, error) { return synced(), nil }) != nil {
			return
		}
	}
	var running sync.WaitGroup
	for _, run := range []func(context.Context) error{k.nodes.run, k.pods.run} {
		running.Go(func() {
			if err := run(ctx); err != nil && ctx.Err() == nil {
				klog.FromContext(ctx).Error(err, "The simulated kubelet could not start")
			}
		})
	}
	running.Wait()
}

func newQueue[Key comparable]() workqueue.TypedRateLimitingInterface[Key] {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[Key](5*time.Millisecond, 5*time.Second))
}

// work calls syncKey for the keys in queue, and again after an error, until ctx ends.
func work[Key comparable](ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key], syncKey func(context.Context, Key) error) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for {
				key, shutDown := queue.Get()
				if shutDown || ctx.Err() != nil {
					return
				}
				if err := syncKey(ctx, key); err == nil {
					queue.Forget(key)
				} else {
					if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
						klog.FromContext(ctx).Error(err, "The simulated kubelet will try again", "object", key)
					}
					queue.AddRateLimited(key)
				}
				queue.Done(key)
			}
		})
	}
	<-ctx.Done()
	queue.ShutDown()
	running.Wait()
}

// onChange calls handle with each object that is added, updated or deleted.
func onChange[Object any](handle func(object Object, deleted bool)) cache.ResourceEventHandler {
	call := func(object any, deleted bool) {
		if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		if typed, ok := object.(Object); ok {
			handle(typed, deleted)
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { call(object, false) },
		UpdateFunc: func(_, object any) { call(object, false) },
		DeleteFunc: func(object any) { call(object, true) },
	}
}

func isTerminal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}
