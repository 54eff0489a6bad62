package apiserver

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
)

// stallTimeout is how long a client may leave an event unread. Meanwhile later
// ones pile up in memory.
const stallTimeout = 5 * time.Second

// store serves a few watches from etcd, with what they otherwise get from the
// watch cache, and any further ones from that cache.
type store struct {
	storage.Interface
	prefix string
	alive  context.Context
	cache  watchCache
	// direct counts the watches that etcd serves.
	direct atomic.Int32
}

// Watch sends bookmarks, and ends when the client stalls or the storage goes, as
// when a CRD changes.
func (s *store) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	if s.direct.Load() >= directWatches {
		if cache := s.cache.serving(ctx, options); cache != nil {
			return cache.Watch(ctx, key, options)
		}
	}
	options.ProgressNotify = options.ProgressNotify || options.Predicate.AllowWatchBookmarks
	source, err := s.Interface.Watch(ctx, key, options)
	if err != nil {
		return nil, err
	}
	events := make(chan watch.Event, 16)
	watcher := watch.NewProxyWatcher(events)
	s.direct.Add(1)
	go func() {
		defer s.direct.Add(-1)
		defer close(events)
		defer source.Stop()
		defer context.AfterFunc(s.alive, source.Stop)()
		for {
			select {
			case event, open := <-source.ResultChan():
				if !open || !deliver(events, event, watcher.StopChan()) {
					return
				}
			case <-watcher.StopChan():
				return
			}
		}
	}()
	return watcher, nil
}

func deliver(events chan<- watch.Event, event watch.Event, stop <-chan struct{}) bool {
	select {
	case events <- event:
		return true
	default:
	}
	select {
	case events <- event:
		return true
	case <-stop:
	case <-time.After(stallTimeout):
	}
	return false
}
