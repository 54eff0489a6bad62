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
			return watchThroughDrops(ctx, cache, key, options)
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

// watchThroughDrops resumes a watch that the cache has dropped. It drops any that is
// ten events behind, and while it is new it does not even wait a moment first.
func watchThroughDrops(ctx context.Context, cache *cacher.Cacher, key string, options storage.ListOptions) (watch.Interface, error) {
	// Initial events are in no order, so there is no position until the bookmark after them.
	position, wantsBookmarks := options.ResourceVersion, options.Predicate.AllowWatchBookmarks
	if position == "0" || ptr.Deref(options.SendInitialEvents, false) {
		position = ""
	}
	options.Predicate.AllowWatchBookmarks = true
	source, err := cache.Watch(ctx, key, options)
	if err != nil {
		return nil, err
	}
	client := newRelay()
	follow := func(event watch.Event) bool {
		if object, ok := event.Object.(metav1.Object); !ok {
			position = "" // an error ends the watch
		} else if position != "" || event.Type == watch.Bookmark {
			position = object.GetResourceVersion()
		}
		return event.Type == watch.Bookmark && !wantsBookmarks || client.deliver(event)
	}
	go func() {
		defer close(client.events)
		for client.drain(source, follow) && position != "" && ctx.Err() == nil {
			options.ResourceVersion, options.ResourceVersionMatch, options.SendInitialEvents = position, "", nil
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

// drain hands on a source's events while the client takes them, and reports whether it still would.
func (r relay) drain(source watch.Interface, handOn func(watch.Event) bool) bool {
	defer source.Stop()
	for {
		select {
		case event, open := <-source.ResultChan():
			if !open || !handOn(event) {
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
