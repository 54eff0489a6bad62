package controllers

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const (
	shortestRetry = 50 * time.Millisecond
	// longestRetry can be long, since changes also trigger a retry.
	longestRetry = 30 * time.Second
)

// reconciler is a controller of our own: it calls reconcile for each key in its queue, until that succeeds.
type reconciler[K comparable] struct {
	queue     workqueue.TypedRateLimitingInterface[K]
	reconcile func(context.Context, K) error
}

func newReconciler[K comparable](reconcile func(context.Context, K) error) reconciler[K] {
	return reconciler[K]{workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[K](shortestRetry, longestRetry)), reconcile}
}

func (r reconciler[K]) Run(ctx context.Context, workers int) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for r.next(ctx) {
			}
		})
	}
	<-ctx.Done()
	r.queue.ShutDown()
	running.Wait()
}

func (r reconciler[K]) next(ctx context.Context) bool {
	key, shutDown := r.queue.Get()
	if shutDown {
		return false
	}
	defer r.queue.Done(key)
	if err := r.reconcile(ctx, key); err != nil {
		klog.FromContext(ctx).V(2).Info("Will retry", "key", key, "err", err)
		r.queue.AddRateLimited(key)
	} else {
		r.queue.Forget(key)
	}
	return true
}

// onChange calls handle with each object that is added, updated or deleted.
func onChange[T any](informer cache.SharedInformer, handle func(T)) error {
	call := func(object any) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		if object, ok := object.(T); ok {
			handle(object)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: call, UpdateFunc: func(_, object any) { call(object) }, DeleteFunc: call})
	return err
}

// onDemand puts off building controllers that are costly, or seldom needed, until informer has an object.
func (c *clients) onDemand(informer cache.SharedInformer, builders ...builder) builder {
	return func() (controller, error) {
		needed := make(chan struct{})
		release := sync.OnceFunc(func() { close(needed) })
		return runFunc(func(ctx context.Context) {
			select {
			case <-needed:
				c.buildAndRun(ctx, builders, true)
			case <-ctx.Done():
			}
		}), onChange(informer, func(any) { release() })
	}
}
