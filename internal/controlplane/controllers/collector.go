package controllers

import (
	"context"
	"net/http"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
)

// collector is upstream's garbage collector, which here learns of new CRDs immediately.
type collector struct {
	*garbagecollector.GarbageCollector
	discovery discovery.DiscoveryInterface
	informers metadatainformer.SharedInformerFactory
	crds      *changeSignal
}

func newCollector(ctx context.Context, c *clients) (controller, error) {
	crds, newCRDs := c.crds, newChangeSignal()
	newCRDs.notify() // at the start, all are new
	writerConfig := rest.CopyConfig(c.config)
	writerConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return awaitDependents{next, newCRDs} })
	writer, err := metadata.NewForConfig(writerConfig)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(c.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return awaitResource{next, crds} })
	watcher, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	factory := metadatainformer.NewSharedInformerFactoryWithOptions(watcher, 0, metadatainformer.WithTransform(func(object any) (any, error) {
		if object, ok := object.(*metav1.PartialObjectMetadata); ok {
			object.ManagedFields, object.Annotations = nil, nil
		}
		return object, nil
	}))
	_, err = factory.ForResource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) {
			crds.notify()
			newCRDs.notify()
		},
		UpdateFunc: func(any, any) { crds.notify() },
		DeleteFunc: func(any) { crds.notify() },
	})
	if err != nil {
		return nil, err
	}
	started := make(chan struct{})
	close(started)
	upstream, err := garbagecollector.NewGarbageCollector(ctx, c.typed, writer, c.mapper, garbagecollector.DefaultIgnoredResources(), metadataOnly{factory, c.onDelete}, started)
	return collector{upstream, c.typed.Discovery(), factory, crds}, err
}

func (c collector) Run(ctx context.Context, workers int) {
	defer c.informers.Shutdown()
	var syncing sync.WaitGroup
	defer syncing.Wait()
	syncing.Go(func() {
		select {
		case <-time.After(collectorStartDelay):
		case <-ctx.Done():
		}

		c.Sync(ctx, &pacedDiscovery{ServerResourcesInterface: c.discovery, done: ctx.Done(), crds: c.crds}, busyDiscovery)
	})
	c.GarbageCollector.Run(ctx, 5*workers, idleDiscovery)
}

// metadataOnly is an informerfactory.InformerFactory that caches only metadata.
type metadataOnly struct {
	metadatainformer.SharedInformerFactory
	onDelete func(namespace string)
}

func (m metadataOnly) ForResource(resource schema.GroupVersionResource) (informers.GenericInformer, error) {
	informer := m.SharedInformerFactory.ForResource(resource)
	_, err := informer.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			m.onDelete(name.Namespace)
		}
	}})
	return informer, err
}
