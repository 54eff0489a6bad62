package schemastore

import (
	"context"
	"sync"
)

// memo computes each key's result once, however many goroutines ask.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*memoEntry[V]
}

type memoEntry[V any] struct {
	// lock is a channel, so that waiting for it can be cancelled.
	lock  chan struct{}
	done  bool
	value V
	err   error
}

// get returns key's result, calling compute if there is none yet. A failure
// after ctx ended says nothing about the key, so the next caller tries again.
func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	var none V
	entry := m.entry(key)
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if !entry.done {
		value, err := compute()
		if err != nil && ctx.Err() != nil {
			return none, ctx.Err()
		}
		entry.value, entry.err, entry.done = value, err, true
	}
	return entry.value, entry.err
}

func (m *memo[K, V]) entry(key K) *memoEntry[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[K]*memoEntry[V]{}
	}
	if m.entries[key] == nil {
		m.entries[key] = &memoEntry[V]{lock: make(chan struct{}, 1)}
	}
	return m.entries[key]
}
