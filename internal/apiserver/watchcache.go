package apiserver

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	etcdfeature "k8s.io/apiserver/pkg/storage/feature"
)

// directWatches is how many watches of one resource etcd serves, each decoding and
// encoding every event for itself. The server's own informers take up to three.
const directWatches = 3

// watchCache is upstream's, started only for a resource that has many watchers.
type watchCache struct {
	config cacher.Config

	mu      sync.Mutex
	cacher  *cacher.Cacher
	since   uint64
	stopped bool
}

// serving returns the cache if it can serve a watch, and starts it for the first.
func (w *watchCache) serving(ctx context.Context, options storage.ListOptions) *cacher.Cacher {
	from, err := w.config.Versioner.ParseResourceVersion(options.ResourceVersion)
	if err != nil || !etcdfeature.DefaultFeatureSupportChecker.Supports(storage.RequestWatchProgress) {
		return nil
	}
	cache, since := w.start(ctx, from)
	patience, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	if cache == nil || from != 0 && from < since || cache.Wait(patience) != nil {
		return nil
	}
	return cache
}

func (w *watchCache) start(ctx context.Context, from uint64) (_ *cacher.Cacher, since uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cacher != nil || w.stopped {
		return w.cacher, w.since
	}
	config := w.config
	// A watch from a revision that is compacted, or yet to come, is left to etcd.
	probe, at := config.NewListFunc(), storage.ListOptions{Recursive: true, Predicate: storage.Everything}
	if at.Predicate.Limit = 1; from != 0 {
		at.ResourceVersion, at.ResourceVersionMatch = strconv.FormatUint(from, 10), metav1.ResourceVersionMatchExact
	}
	if config.Storage.GetList(ctx, config.ResourcePrefix, at, probe) != nil {
		return nil, 0
	}
	revision := probe.(metav1.ListInterface).GetResourceVersion()
	config.Storage = &listingAt{Interface: config.Storage, revision: revision}
	w.since, _ = config.Versioner.ParseResourceVersion(revision) // etcd's own number
	w.cacher, _ = cacher.NewCacherFromConfig(config)             // without it, etcd serves on
	return w.cacher, w.since
}

func (w *watchCache) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped = true; w.cacher != nil {
		w.cacher.Stop()
	}
}

// listingAt fills a cache as of an earlier revision, so that it can serve the
// clients that listed then.
type listingAt struct {
	storage.Interface
	revision string
	listed   atomic.Bool
}

// IsWatchListSemanticsUnSupported makes the cache fill by a list, and not by a stream.
func (*listingAt) IsWatchListSemanticsUnSupported() bool { return true }

func (l *listingAt) GetList(ctx context.Context, key string, options storage.ListOptions, list runtime.Object) error {
	if !l.listed.Swap(true) {
		options.ResourceVersion, options.ResourceVersionMatch = l.revision, metav1.ResourceVersionMatchExact
	}
	return l.Interface.GetList(ctx, key, options, list)
}
