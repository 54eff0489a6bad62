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
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
)

const (
	// headStart keeps the collector's sixty informers out of the way of a
	// client's first requests. It misses nothing by starting late.
	headStart = 200 * time.Millisecond
	// idleDiscovery is upstream's period, which also catches aggregated APIs.
	idleDiscovery = 30 * time.Second
	// busyDiscovery is the period for busyWindow after a CRD has changed. One
	// look would not do: discovery follows the CRD by a moment.
	busyDiscovery = 150 * time.Millisecond
	busyWindow    = time.Second
)

// collector is upstream's garbage collector, told of new CRDs at once.
type collector struct {
	*garbagecollector.GarbageCollector
	discovery discovery.DiscoveryInterface
	informers metadatainformer.SharedInformerFactory
	crds      *changes
}

func newCollector(ctx context.Context, c clients) (controller, error) {
	crds := newChanges()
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
		AddFunc:    func(any) { crds.note() },
		UpdateFunc: func(any, any) { crds.note() },
		DeleteFunc: func(any) { crds.note() },
	})
	if err != nil {
		return nil, err
	}
	started := make(chan struct{})
	close(started)
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.typed.Discovery()))
	upstream, err := garbagecollector.NewGarbageCollector(ctx, c.typed, c.metadata, mapper, garbagecollector.DefaultIgnoredResources(), metadataOnly{factory}, started)
	return collector{upstream, c.typed.Discovery(), factory, crds}, err
}

func (c collector) Run(ctx context.Context, workers int) {
	defer c.informers.Shutdown()
	var syncing sync.WaitGroup
	defer syncing.Wait()
	syncing.Go(func() {
		select {
		case <-time.After(headStart):
		case <-ctx.Done():
		}

		c.Sync(ctx, &pacedDiscovery{ServerResourcesInterface: c.discovery, done: ctx.Done(), crds: c.crds}, busyDiscovery)
	})
	c.GarbageCollector.Run(ctx, 5*workers, idleDiscovery)
}

// metadataOnly is an informerfactory.InformerFactory that caches no object whole.
type metadataOnly struct {
	metadatainformer.SharedInformerFactory
}

func (m metadataOnly) ForResource(resource schema.GroupVersionResource) (informers.GenericInformer, error) {
	return m.SharedInformerFactory.ForResource(resource), nil
}

// pacedDiscovery holds back the collector's polls while no CRD changes.
type pacedDiscovery struct {
	discovery.ServerResourcesInterface
	done     <-chan struct{}
	crds     *changes
	answered bool
}

func (d *pacedDiscovery) ServerPreferredResources() ([]*metav1.APIResourceList, error) {
	if last, next := d.crds.watch(); d.answered && time.Since(last) > busyWindow {
		select {
		case <-next:
		case <-time.After(idleDiscovery):
		case <-d.done:
			return nil, context.Canceled
		}
	}
	resources, err := d.ServerResourcesInterface.ServerPreferredResources()
	d.answered = len(resources) > 0
	return resources, err
}

// awaitResource holds an informer's request for a resource that is gone until a
// CRD brings it back. The informer itself would back off for up to a minute.
type awaitResource struct {
	next http.RoundTripper
	crds *changes
}

func (a awaitResource) RoundTrip(request *http.Request) (*http.Response, error) {
	for {
		last, next := a.crds.watch()
		response, err := a.next.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusNotFound {
			return response, err
		}
		_ = response.Body.Close()
		pause := idleDiscovery
		if time.Since(last) < busyWindow {
			pause = busyDiscovery
		}
		select {
		case <-next:
		case <-time.After(pause):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
}

// changes tells any number of goroutines that something has changed.
type changes struct {
	mu   sync.Mutex
	last time.Time
	next chan struct{}
}

func newChanges() *changes { return &changes{next: make(chan struct{})} }

func (c *changes) note() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.next)
	c.last, c.next = time.Now(), make(chan struct{})
}

// watch returns the time of the last change, and a channel that the next one closes.
func (c *changes) watch() (time.Time, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last, c.next
}
