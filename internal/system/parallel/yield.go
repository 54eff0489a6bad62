package parallel

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

// maxYielded is how many items may wait at once without holding a core.
const maxYielded = 32

// Yielding is Ordered for work that keeps a core busy, except while it has called Yield.
func Yielding[In, Out any](ctx context.Context, items iter.Seq2[In, error], work func(context.Context, In) (Out, error), use func(Out) error) error {
	count := runtime.GOMAXPROCS(0)
	c := &cores{free: count, freed: sync.NewCond(new(sync.Mutex))}
	return ordered(context.WithValue(ctx, coresKey{}, c), count+maxYielded, 0, items, func(ctx context.Context, item In) (none Out, _ error) {
		c.take()
		defer c.add(1)
		if err := ctx.Err(); err != nil {
			return none, err
		}
		return work(ctx, item)
	}, use)
}

// Yield lets another item start while this one waits, as for the network. Outside Yielding it does nothing.
// resume never blocks: the caller may hold a lock that the items on the cores are waiting for.
func Yield(ctx context.Context) (resume func()) {
	c, ok := ctx.Value(coresKey{}).(*cores)
	if !ok {
		return func() {}
	}
	c.add(1)
	return func() { c.add(-1) }
}

type coresKey struct{}

// cores counts the free ones. While resumed items make that negative, no new item starts.
type cores struct {
	free  int
	freed *sync.Cond
}

func (c *cores) take() {
	c.freed.L.Lock()
	defer c.freed.L.Unlock()
	for c.free <= 0 {
		c.freed.Wait()
	}
	c.free--
}

func (c *cores) add(count int) {
	c.freed.L.Lock()
	defer c.freed.L.Unlock()
	if c.free += count; c.free > 0 {
		c.freed.Signal()
	}
}
