// Package parallel spreads work over all cores without losing its order.
package parallel

import (
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// lookahead is how many items each core may be ahead of the slowest one. It
// bounds memory, whatever the length of the input.
const lookahead = 64

// Ordered runs work on each item, and hands the results to use in the items'
// order, on one goroutine. It stops at the first error, and leaves nothing running.
func Ordered[In, Out any](ctx context.Context, items iter.Seq2[In, error], work func(context.Context, In) (Out, error), use func(Out) error) error {
	type job struct {
		item   In
		result chan Out
	}
	workers := runtime.GOMAXPROCS(0)
	todo, inOrder := make(chan job, workers*lookahead), make(chan job, workers*lookahead)
	group, ctx := errgroup.WithContext(ctx)

	group.Go(func() error {
		defer close(todo)
		defer close(inOrder)
		for item, err := range items {
			if err != nil {
				return err
			}
			next := job{item, make(chan Out, 1)}
			for _, queue := range []chan job{inOrder, todo} {
				select {
				case queue <- next:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		}
		return nil
	})
	for range workers {
		group.Go(func() error {
			for job := range todo {
				if err := ctx.Err(); err != nil {
					return err
				}
				result, err := work(ctx, job.item)
				if err != nil {
					return err
				}
				job.result <- result
			}
			return nil
		})
	}
	group.Go(func() error {
		for job := range inOrder {
			select {
			case result := <-job.result:
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := use(result); err != nil {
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
