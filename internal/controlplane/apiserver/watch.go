package apiserver

import (
	"context"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	"k8s.io/utils/ptr"
)

// stallTimeout is how long a client may leave an event unread. Meanwhile later
// ones pile up in memory.
const stallTimeout = 5 * time.Second

// store serves a resource's first few watches directly from etcd, and any
// further ones from upstream's watch cache.
type store struct {
	storage.Interface
	prefix string
	alive  context.Context
	cache  watchCache
	// direct counts the watches that etcd serves.
	direct atomic.Int32
}

// Watch gives direct watches the cache's behaviour: they send bookmarks, and end
// when the client stalls or the storage is destroyed, as when a CRD changes.
func (s *store) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	if s.direct.Load() >= maxDirectWatches {
		if cache := s.cache.cacheFor(ctx, options); cache != nil {
			return watchWithResume(ctx, cache, key, options)
		}
	}
	options.ProgressNotify = options.ProgressNotify || options.Predicate.AllowWatchBookmarks
	source, err := s.Interface.Watch(ctx, key, options)
	if err != nil {
		return nil, err
	}
	client := newRelay()
	s.direct.Add(1)
	go func() {
		defer s.direct.Add(-1)
		defer close(client.events)
		defer context.AfterFunc(s.alive, source.Stop)()
		client.drain(source, client.deliver)
	}()
	return client, nil
}

// watchWithResume resumes a watch that the cache has dropped. The cache drops a
// watcher that is ten events behind, and a new cache allows it no time to catch up.
func watchWithResume(ctx context.Context, cache *cacher.Cacher, key string, options storage.ListOptions) (watch.Interface, error) {
	// Initial events are in no order, so a watch can only resume from the bookmark after them.
	resumeFrom, wantsBookmarks := options.ResourceVersion, options.Predicate.AllowWatchBookmarks
	if resumeFrom == "0" || ptr.Deref(options.SendInitialEvents, false) {
		resumeFrom = ""
	}
	options.Predicate.AllowWatchBookmarks = true
	source, err := cache.Watch(ctx, key, options)
	if err != nil {
		return nil, err
	}
	client := newRelay()
	trackAndDeliver := func(event watch.Event) bool {
		if object, ok := event.Object.(metav1.Object); !ok {
			resumeFrom = "" // an error ends the watch
		} else if resumeFrom != "" || event.Type == watch.Bookmark {
			resumeFrom = object.GetResourceVersion()
		}
		return event.Type == watch.Bookmark && !wantsBookmarks || client.deliver(event)
	}
	go func() {
		defer close(client.events)
		for client.drain(source, trackAndDeliver) && resumeFrom != "" && ctx.Err() == nil {
			options.ResourceVersion, options.ResourceVersionMatch, options.SendInitialEvents = resumeFrom, "", nil
			var err error
			if source, err = cache.Watch(ctx, key, options); err != nil {
				return // the cache has stopped
			}
		}
	}()
	return client, nil
}

// relay is the client's end of a watch.
type relay struct {
	*watch.ProxyWatcher
	events chan watch.Event
}

func newRelay() relay {
	events := make(chan watch.Event, 16)
	return relay{watch.NewProxyWatcher(events), events}
}

// drain forwards a source's events. It returns true if the source ended, and false if the client stopped or stalled.
func (r relay) drain(source watch.Interface, forward func(watch.Event) bool) bool {
	defer source.Stop()
	for {
		select {
		case event, open := <-source.ResultChan():
			if !open || !forward(event) {
				return !open
			}
		case <-r.StopChan():
			return false
		}
	}
}

func (r relay) deliver(event watch.Event) bool {
	select {
	case r.events <- event:
		return true
	default:
	}
	select {
	case r.events <- event:
		return true
	case <-r.StopChan():
	case <-time.After(stallTimeout):
	}
	return false
}
