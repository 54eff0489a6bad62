package remote

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

// memo does a piece of work once for all who ask. It keeps answers, "not found" among them, but not failures.
type memo[K comparable, V any] struct {
	mutex sync.Mutex
	calls map[K]*call[V]
}

type call[V any] struct {
	started time.Time
	done    chan struct{}
	value   V
	err     error
	// abandoned is set if the one who did the work was canceled, which says nothing to the others.
	abandoned bool
}

func (m *memo[K, V]) get(ctx context.Context, key K, work func() (V, error)) (none V, _ error) {
	for {
		c, isNew := m.join(key)
		if isNew {
			m.do(ctx, key, c, work)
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

// known returns a value that needs no waiting.
func (m *memo[K, V]) known(key K) (none V, ok bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if c := m.calls[key]; c != nil {
		select {
		case <-c.done:
			return c.value, c.err == nil
		default:
		}
	}
	return none, false
}

func (m *memo[K, V]) join(key K) (_ *call[V], isNew bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.calls == nil {
		m.calls = map[K]*call[V]{}
	}
	if isNew = m.calls[key] == nil; isNew {
		m.calls[key] = &call[V]{started: time.Now(), done: make(chan struct{}), abandoned: true}
	}
	return m.calls[key], isNew
}

func (m *memo[K, V]) do(ctx context.Context, key K, c *call[V], work func() (V, error)) {
	defer func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		if c.abandoned || c.err != nil && !errors.Is(c.err, ErrNotFound) {
			delete(m.calls, key)
		}
		close(c.done)
	}()
	c.value, c.err = work()
	c.abandoned = c.err != nil && ctx.Err() != nil
}

func (m *memo[K, V]) forget(before time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.calls, func(_ K, c *call[V]) bool { return c.started.Before(before) })
}
