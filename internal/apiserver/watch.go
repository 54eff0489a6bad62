package apiserver

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
)

// stallTimeout is how long a client may leave an event unread. Meanwhile later
// ones pile up in memory.
const stallTimeout = 5 * time.Second

// store gives watches what they otherwise get from the watch cache.
type store struct {
	storage.Interface
	prefix string
	alive  context.Context
}

// Watch sends bookmarks, and ends when the client stalls or the storage goes, as
// when a CRD changes.
func (s *store) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	options.ProgressNotify = options.ProgressNotify || options.Predicate.AllowWatchBookmarks
	source, err := s.Interface.Watch(ctx, key, options)
	if err != nil {
		return nil, err
	}
	events := make(chan watch.Event, 16)
	watcher := watch.NewProxyWatcher(events)
	go func() {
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
