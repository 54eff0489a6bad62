package parallel_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/crdkit/crdkit/internal/parallel"
)

// endless counts for as long as anyone takes its numbers.
func endless(yield func(int, error) bool) {
	for i := 0; yield(i, nil); i++ {
		runtime.Gosched()
	}
}

func TestOrderedKeepsOrderAndStopsAtAnError(t *testing.T) {
	enough, next := errors.New("enough"), 0
	double := func(_ context.Context, i int) (int, error) {
		for range i % 7 {
			runtime.Gosched()
		}
		return 2 * i, nil
	}
	err := parallel.Ordered(t.Context(), endless, double, func(got int) error {
		if got != 2*next {
			t.Errorf("got %d, want %d", got, 2*next)
		}
		if next++; next == 5000 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) {
		t.Errorf("got %v, want %v", err, enough)
	}
}

func TestOrderedReturnsTheErrorOfItsWork(t *testing.T) {
	broken := errors.New("broken")
	fail := func(context.Context, int) (int, error) { return 0, broken }
	if err := parallel.Ordered(t.Context(), endless, fail, func(int) error { return nil }); !errors.Is(err, broken) {
		t.Errorf("got %v, want %v", err, broken)
	}
}
