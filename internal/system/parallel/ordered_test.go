package parallel_test

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"testing"

	"github.com/crdkit/crdkit/internal/system/parallel"
)

// endless counts for as long as anyone takes its numbers.
func endless(yield func(int, error) bool) {
	for i := 0; yield(i, nil); i++ {
		runtime.Gosched()
	}
}

type spread = func(context.Context, iter.Seq2[int, error], func(context.Context, int) (int, error), func(int) error) error

var spreads = map[string]spread{"Ordered": parallel.Ordered[int, int], "WarmingUp": parallel.WarmingUp[int, int]}

func TestKeepsOrderAndStopsAtAnError(t *testing.T) {
	double := func(_ context.Context, i int) (int, error) {
		for range i % 7 {
			runtime.Gosched()
		}
		return 2 * i, nil
	}
	for name, run := range spreads {
		enough, next := errors.New("enough"), 0
		err := run(t.Context(), endless, double, func(got int) error {
			if got != 2*next {
				t.Errorf("%s: got %d, want %d", name, got, 2*next)
			}
			if next++; next == 5000 {
				return enough
			}
			return nil
		})
		if !errors.Is(err, enough) {
			t.Errorf("%s: got %v, want %v", name, err, enough)
		}
	}
}

func TestReturnsTheErrorOfTheEarliestItem(t *testing.T) {
	first, later, secondDone := errors.New("first"), errors.New("later"), make(chan struct{})
	items := func(yield func(int, error) bool) { _ = yield(0, nil) && yield(1, nil) && yield(2, later) }
	fail := func(_ context.Context, i int) (int, error) {
		if i == 0 {
			<-secondDone
			return 0, first
		}
		close(secondDone)
		return 0, later
	}
	if err := parallel.WarmingUp(t.Context(), items, fail, func(int) error { return nil }); !errors.Is(err, first) {
		t.Errorf("got %v, want %v", err, first)
	}
}

func TestReturnsTheErrorOfItsItems(t *testing.T) {
	broken, used := errors.New("broken"), 0
	items := func(yield func(int, error) bool) { _ = yield(0, nil) && yield(0, broken) && yield(0, nil) }
	same := func(_ context.Context, i int) (int, error) { return i, nil }
	if err := parallel.Ordered(t.Context(), items, same, func(int) error { used++; return nil }); !errors.Is(err, broken) || used != 1 {
		t.Errorf("got %v after %d items, want %v after 1", err, used, broken)
	}
}
