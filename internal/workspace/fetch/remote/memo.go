package remote

import (
	"context"
	"errors"

	"github.com/crdkit/crdkit/internal/system/memo"
)

// answers keeps what repositories say, "not found" included, but not failures.
type answers[K comparable, V any] struct{ memo.Once[K, V] }

func (a *answers[K, V]) get(ctx context.Context, key K, work func() (V, error)) (V, error) {
	return a.GetOrRetry(ctx, key, work, func(err error) bool { return !errors.Is(err, ErrNotFound) })
}
