package controllers

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"
)

const (
	// collectorStartDelay keeps the collector's sixty informers from slowing a
	// client's first requests. It misses nothing by starting late.
	collectorStartDelay = 200 * time.Millisecond
	// idleDiscovery is upstream's period, which also catches aggregated APIs.
	idleDiscovery = 30 * time.Second
	// busyDiscovery is the period for busyWindow after a CRD has changed. One
	// poll is not enough, because discovery lags behind the CRD.
	busyDiscovery = 150 * time.Millisecond
	busyWindow    = time.Second
	// newCRDSyncTime is how long the collector may take to count a new CRD's objects, once they are listed.
	newCRDSyncTime = 600 * time.Millisecond
	newCRDPoll     = 50 * time.Millisecond
)

// pacedDiscovery holds back a controller's polls while no CRD changes.
type pacedDiscovery struct {
	discovery.ServerResourcesInterface
	done     <-chan struct{}
	crds     *changeSignal
	answered bool
}

func (d *pacedDiscovery) ServerPreferredResources() ([]*metav1.APIResourceList, error) {
	return d.paced(d.ServerResourcesInterface.ServerPreferredResources)
}

func (d *pacedDiscovery) ServerPreferredNamespacedResources() ([]*metav1.APIResourceList, error) {
	return d.paced(d.ServerResourcesInterface.ServerPreferredNamespacedResources)
}

func (d *pacedDiscovery) paced(discover func() ([]*metav1.APIResourceList, error)) ([]*metav1.APIResourceList, error) {
	if last, next := d.crds.watch(); d.answered && time.Since(last) > busyWindow {
		select {
		case <-next:
		case <-time.After(idleDiscovery):
		case <-d.done:
			return nil, context.Canceled
		}
	}
	resources, err := discover()
	d.answered = len(resources) > 0
	return resources, err
}

// awaitResource holds an informer's request for a resource that is gone until a
// CRD brings it back. The informer itself would back off for up to a minute.
type awaitResource struct {
	next http.RoundTripper
	crds *changeSignal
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

// awaitDependents keeps the collector from releasing an owner while it may not
// know all dependents. Those that it missed would be deleted, not orphaned.
type awaitDependents struct {
	next    http.RoundTripper
	crds    *changeSignal
	newCRDs *newCRDTracker
}

func (a awaitDependents) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodPatch || a.newCRDs.areCounted() {
		return a.next.RoundTrip(request)
	}
	_ = wait.PollUntilContextCancel(request.Context(), newCRDPoll, true, func(context.Context) (bool, error) {
		a.crds.notify() // discovery may lag for longer than busyWindow
		return a.newCRDs.areCounted(), nil
	})
	return nil, errors.New("a CRD is new: the dependents must be counted again")
}

// newCRDTracker follows each new CRD until the collector has listed its objects.
type newCRDTracker struct {
	// informers has the collector's, by names such as notes.desk.example.
	informers sync.Map
	unlisted  atomic.Int32
	listed    *changeSignal
}

// follow gives up after idleDiscovery, since a CRD may never be served.
func (n *newCRDTracker) follow(ctx context.Context, name string, crds cache.Store) {
	n.unlisted.Add(1)
	go func() {
		_ = wait.PollUntilContextTimeout(ctx, newCRDPoll, idleDiscovery, true, func(context.Context) (bool, error) {
			_, exists, _ := crds.GetByKey(name)
			informer, isWatched := n.informers.Load(name)
			return !exists || isWatched && informer.(cache.SharedInformer).HasSynced(), nil
		})
		n.listed.notify()
		n.unlisted.Add(-1)
	}()
}

func (n *newCRDTracker) areCounted() bool {
	if n.unlisted.Load() > 0 {
		return false
	}
	last, _ := n.listed.watch()
	return time.Since(last) >= newCRDSyncTime
}

// changeSignal tells any number of goroutines that something has changed.
type changeSignal struct {
	mu   sync.Mutex
	last time.Time
	next chan struct{}
}

func newChangeSignal() *changeSignal { return &changeSignal{next: make(chan struct{})} }

func (c *changeSignal) notify() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.next)
	c.last, c.next = time.Now(), make(chan struct{})
}

// watch returns the time of the last change, and a channel that the next one closes.
func (c *changeSignal) watch() (time.Time, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last, c.next
}
