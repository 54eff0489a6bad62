package project

import "context"

// lazy is a result that is worked out once. Work that was cancelled or panicked does not count.
type lazy[T any] struct {
	// turn is a lock that a caller can stop waiting for.
	turn  chan struct{}
	done  bool
	value T
	err   error
}

func newLazy[T any]() lazy[T] { return lazy[T]{turn: make(chan struct{}, 1)} }

func (l *lazy[T]) get(ctx context.Context, work func() (T, error)) (none T, _ error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if !l.done {
		value, err := work()
		if ctx.Err() != nil {
			return none, ctx.Err()
		}
		l.value, l.err, l.done = value, err, true
	}
	return l.value, l.err
}
