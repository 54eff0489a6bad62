package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/core"
	"k8s.io/client-go/informers/internalinterfaces"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/profile"
)

// newScheduler takes the steps of cmd/kube-scheduler/app, with the default profile.
func (c *clients) newScheduler(ctx context.Context) (controller, error) {
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: c.typed.EventsV1()})
	own := scheduler.NewInformerFactory(c.typed, 0, nil)
	upstream, err := scheduler.New(ctx, c.typed, schedulerInformers{c.informers, own}, nil, profile.NewRecorderFactory(broadcaster), scheduler.WithKubeConfig(c.config))
	if err == nil {
		err = broadcaster.StartRecordingToSinkWithContext(ctx)
	}
	if err != nil {
		broadcaster.Shutdown()
		return nil, err
	}
	own.Start(ctx.Done())
	return runFunc(func(ctx context.Context) {
		defer broadcaster.Shutdown()
		defer own.Shutdown()
		// With a context that has ended, upstream reports without its 100 ms sleep.
		ended, end := context.WithCancel(ctx)
		end()
		_ = wait.PollUntilContextCancel(ctx, 2*time.Millisecond, true, func(context.Context) (bool, error) {
			return upstream.WaitForHandlersSync(ended) == nil, nil
		})
		upstream.Run(ctx)
	}), nil
}

// schedulerInformers shares the controllers' caches, except that of Pods: the
// scheduler must not see those that have ended.
type schedulerInformers struct {
	informers.SharedInformerFactory
	own informers.SharedInformerFactory
}

func (s schedulerInformers) Core() core.Interface { return core.New(s, metav1.NamespaceAll, nil) }

func (s schedulerInformers) InformerFor(object runtime.Object, create internalinterfaces.NewInformerFunc) cache.SharedIndexInformer {
	if _, isPod := object.(*corev1.Pod); isPod {
		return s.own.InformerFor(object, create)
	}
	return s.SharedInformerFactory.InformerFor(object, create)
}
