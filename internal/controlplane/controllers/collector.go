package controllers

import (
	"context"
	"net/http"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
)

// newCollector makes upstream's garbage collector, which here learns of new CRDs immediately.
// It can share the caches of whole objects, which with workloads exist for most built-in kinds.
func newCollector(ctx context.Context, c *clients, shareCaches bool) (controller, error) {
	crds, newCRDs := c.crds, &newCRDTracker{listed: newChangeSignal()}
	newCRDs.listed.notify() // at the start, all are new
	writerConfig := rest.CopyConfig(c.config)
	writerConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return awaitDependents{next, crds, newCRDs} })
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
	crdInformer := factory.ForResource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).Informer()
	_, err = crdInformer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(crd any) {
			crds.notify()
			newCRDs.follow(ctx, crd.(metav1.Object).GetName(), crdInformer.GetStore())
		},
		UpdateFunc: func(any, any) { crds.notify() },
		DeleteFunc: func(any) { crds.notify() },
	})
	if err != nil {
		return nil, err
	}
	started := make(chan struct{})
	close(started)
	var caches informerfactory.InformerFactory = metadataOnly{factory}
	if shareCaches {
		caches = informerfactory.NewInformerFactory(c.informers, factory)
	}
	upstream, err := garbagecollector.NewGarbageCollector(ctx, c.typed, writer, c.mapper, garbagecollector.DefaultIgnoredResources(), reportingFactory{caches, newCRDs, c.onDelete}, started)
	return runFunc(func(ctx context.Context) {
		defer factory.Shutdown()
		var syncing sync.WaitGroup
		defer syncing.Wait()
		syncing.Go(func() {
			select {
			case <-time.After(collectorStartDelay):
			case <-ctx.Done():
			}
			upstream.Sync(ctx, &pacedDiscovery{ServerResourcesInterface: c.typed.Discovery(), done: ctx.Done(), crds: crds}, busyDiscovery)
		})
		upstream.Run(ctx, 5*workers, idleDiscovery)
	}), err
}

// metadataOnly is an informerfactory.InformerFactory that caches only metadata.
type metadataOnly struct {
	metadatainformer.SharedInformerFactory
}

func (m metadataOnly) ForResource(resource schema.GroupVersionResource) (informers.GenericInformer, error) {
	return m.SharedInformerFactory.ForResource(resource), nil
}

// reportingFactory reports the informers that it makes, and the deletions that they see.
type reportingFactory struct {
	informerfactory.InformerFactory
	newCRDs  *newCRDTracker
	onDelete func(namespace string)
}

func (r reportingFactory) ForResource(resource schema.GroupVersionResource) (informers.GenericInformer, error) {
	informer, err := r.InformerFactory.ForResource(resource)
	if err != nil {
		return nil, err
	}
	r.newCRDs.informers.Store(resource.GroupResource().String(), informer.Informer())
	_, err = informer.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			r.onDelete(name.Namespace)
		}
	}})
	return informer, err
}
