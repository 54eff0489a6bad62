package memo

import (
	"context"
	"maps"
	"sync"
	"time"
)

// Once does each key's work once for all who ask, also while that work is under way.
// It is safe for concurrent use, and the zero value is empty.
type Once[K comparable, V any] struct {
	mutex sync.Mutex
	calls map[K]*call[V]
}

type call[V any] struct {
	started time.Time
	done    chan struct{}
	value   V
	err     error
	// abandoned is set if the one who did the work was cancelled, which says nothing to the others.
	abandoned bool
}

// Get returns a key's result, or its error, and does the work if there is neither.
func (o *Once[K, V]) Get(ctx context.Context, key K, work func() (V, error)) (V, error) {
	return o.GetOrRetry(ctx, key, work, func(error) bool { return false })
}

// GetOrRetry is Get, but an error that retry picks goes only to those who were waiting for it.
func (o *Once[K, V]) GetOrRetry(ctx context.Context, key K, work func() (V, error), retry func(error) bool) (none V, _ error) {
	for {
		c, isNew := o.join(key)
		if isNew {
			o.do(ctx, key, c, work, retry)
			return c.value, c.err
		}
		select {
		case <-ctx.Done():
			return none, context.Cause(ctx)
		case <-c.done:
			if !c.abandoned {
				return c.value, c.err
			}
		}
	}
}

// Known returns a result that needs no waiting.
func (o *Once[K, V]) Known(key K) (none V, ok bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if c := o.calls[key]; c != nil {
		select {
		case <-c.done:
			return c.value, c.err == nil
		default:
		}
	}
	return none, false
}

// Forget drops the work that began before a time.
func (o *Once[K, V]) Forget(before time.Time) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	maps.DeleteFunc(o.calls, func(_ K, c *call[V]) bool { return c.started.Before(before) })
}

func (o *Once[K, V]) join(key K) (_ *call[V], isNew bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.calls == nil {
		o.calls = map[K]*call[V]{}
	}
	if isNew = o.calls[key] == nil; isNew {
		o.calls[key] = &call[V]{started: time.Now(), done: make(chan struct{}), abandoned: true}
	}
	return o.calls[key], isNew
}

func (o *Once[K, V]) do(ctx context.Context, key K, c *call[V], work func() (V, error), retry func(error) bool) {
	defer func() {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		if c.abandoned || c.err != nil && retry(c.err) {
			delete(o.calls, key)
		}
		close(c.done)
	}()
	c.value, c.err = work()
	c.abandoned = c.err != nil && ctx.Err() != nil
}
