package apiserver

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/metadata"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	etcdfeature "k8s.io/apiserver/pkg/storage/feature"
)

// maxDirectWatches is how many watches of one resource etcd serves, each decoding and
// encoding every event for itself. The server's own informers take up to three.
const maxDirectWatches = 3

// maxReplayRevisions is how many revisions back a cache may start. Its history holds at least as many events.
const maxReplayRevisions = 100

// watchCache is upstream's, started only for a resource that has many watchers.
type watchCache struct {
	config cacher.Config

	mu      sync.Mutex
	cacher  *cacher.Cacher
	since   uint64
	stopped bool
}

// cacheFor returns the cache if it can serve a watch, or else nil. The first call starts the cache.
func (w *watchCache) cacheFor(ctx context.Context, options storage.ListOptions) *cacher.Cacher {
	from, err := w.config.Versioner.ParseResourceVersion(options.ResourceVersion)
	if err != nil || !etcdfeature.DefaultFeatureSupportChecker.Supports(storage.RequestWatchProgress) {
		return nil
	}
	cache, since := w.start(ctx, from)
	waiting, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	if cache == nil || from != 0 && from < since || cache.Wait(waiting) != nil {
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
	since, err := w.config.Storage.GetCurrentResourceVersion(ctx)
	if err != nil {
		return nil, 0
	}
	if from != 0 && from < since && since-from <= maxReplayRevisions {
		since = from
	}
	config := w.config
	config.Storage = &cacheSource{Interface: config.Storage, stream: config.ResourcePrefix, revision: strconv.FormatUint(since, 10)}
	w.since = since
	w.cacher, _ = cacher.NewCacherFromConfig(config) // if this fails, etcd serves the watches
	return w.cacher, w.since
}

func (w *watchCache) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped = true; w.cacher != nil {
		w.cacher.Stop()
	}
}

// cacheSource fills a cache as of a given revision, so that it can serve the
// clients that listed then.
type cacheSource struct {
	storage.Interface
	stream   string
	revision string
	listed   atomic.Bool
}

// IsWatchListSemanticsUnSupported makes the cache fill by a list, and not by a stream.
func (*cacheSource) IsWatchListSemanticsUnSupported() bool { return true }

func (s *cacheSource) GetList(ctx context.Context, key string, options storage.ListOptions, list runtime.Object) error {
	if !s.listed.Swap(true) {
		options.ResourceVersion, options.ResourceVersionMatch = s.revision, metav1.ResourceVersionMatchExact
	}
	return s.Interface.GetList(ctx, key, options, list)
}

func (s *cacheSource) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	return s.Interface.Watch(s.onOwnStream(ctx), key, options)
}

func (s *cacheSource) RequestWatchProgress(ctx context.Context) error {
	return s.Interface.RequestWatchProgress(s.onOwnStream(ctx))
}

// onOwnStream gives the cache its own gRPC stream: etcd's client groups watches by metadata.
// etcd reports no progress on a stream while any of its watches waits for a later revision.
func (s *cacheSource) onOwnStream(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "cache", s.stream)
}
