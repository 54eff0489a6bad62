// Package parallel spreads work over all cores without losing its order.
package parallel

import (
	"cmp"
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/crdkit/crdkit/internal/system/bug"
)

// lookahead is how many items each core may be ahead of the slowest one. It
// bounds memory, whatever the length of the input.
const lookahead = 64

// Each gives a slice's items to Ordered.
func Each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Ordered runs work on each item, and hands the results to use in the items'
// order, on one goroutine. It stops at the error of the earliest item, and leaves
// nothing running. A panic becomes a *bug.Error.
func Ordered[In, Out any](ctx context.Context, items iter.Seq2[In, error], work func(context.Context, In) (Out, error), use func(Out) error) error {
	return ordered(ctx, runtime.GOMAXPROCS(0), 0, items, work, use)
}

// WarmingUp is Ordered for work whose first items often wait for each other, as for
// a CRD to compile. Many of those are under way at once, so that no core is idle.
func WarmingUp[In, Out any](ctx context.Context, items iter.Seq2[In, error], work func(context.Context, In) (Out, error), use func(Out) error) error {
	return ordered(ctx, runtime.GOMAXPROCS(0), lookahead/2, items, work, use)
}

// WithWorkers is Ordered for work that waits for a server, so that the number of cores does not matter.
func WithWorkers[In, Out any](ctx context.Context, workers int, items iter.Seq2[In, error], work func(context.Context, In) (Out, error), use func(Out) error) error {
	return ordered(ctx, max(workers, 1), 0, items, work, use)
}

// helperItems is how many items each of WarmingUp's extra workers takes before it exits.
// After the warm-up, more goroutines than cores only cost time.
const helperItems = 32

func ordered[In, Out any](ctx context.Context, cores, helpersPerCore int, items iter.Seq2[In, error], work func(context.Context, In) (Out, error), use func(Out) error) error {
	type outcome struct {
		result Out
		err    error
	}
	type job struct {
		item    In
		outcome chan outcome
	}
	todo, inOrder := make(chan job, cores*lookahead), make(chan job, cores*lookahead)
	group, ctx := errgroup.WithContext(ctx)

	group.Go(func() (err error) {
		defer bug.Recover(&err)
		defer close(todo)
		defer close(inOrder)
		for item, err := range items {
			next, queues := job{item, make(chan outcome, 1)}, []chan job{inOrder, todo}
			if err != nil {
				next.outcome <- outcome{err: err}
				queues = queues[:1]
			}
			for _, queue := range queues {
				select {
				case queue <- next:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			if err != nil {
				break
			}
		}
		return nil
	})
	for worker := range cores * (1 + helpersPerCore) {
		group.Go(func() (err error) {
			defer bug.Recover(&err)
			done := 0
			for job := range todo {
				if err := ctx.Err(); err != nil {
					return err
				}
				result, err := work(ctx, job.item)
				job.outcome <- outcome{result, err}
				if done++; worker >= cores && done == helperItems {
					break
				}
			}
			return nil
		})
	}
	group.Go(func() (err error) {
		defer bug.Recover(&err)
		for job := range inOrder {
			select {
			case done := <-job.outcome:
				if err := cmp.Or(ctx.Err(), done.err); err != nil {
					return err
				}
				if err := use(done.result); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return group.Wait()
}
