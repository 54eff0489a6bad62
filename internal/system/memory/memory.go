// Package memory tunes the crdkit process: it collects garbage seldom while there
// is work, and gives memory back when there is none. No library imports it.
package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// busyHeadroom is how much more garbage than usual may gather during work.
	busyHeadroom = 80 << 20
	// packingHeadroom is the least that does not slow a server's start.
	packingHeadroom = 8 << 20
	// busyBytes is more than an idle server allocates in a second.
	busyBytes = 2 << 20
	// restSeconds without work keep a pause between two requests from counting as idle.
	restSeconds = 10
)

var (
	// tuning is off if the user tunes the collector.
	tuning   = os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == ""
	headroom atomic.Uint64
)

// With so few imports this runs before Kubernetes' packages are initialized, when
// the heap is small and grows fast, and collecting would cost most and free least.
func init() {
	if tuning {
		headroom.Store(busyHeadroom)
		afterCollection(struct{}{})
	}
}

// afterCollection runs again whenever an object that nothing refers to is collected.
func afterCollection(struct{}) {
	setPace()
	runtime.AddCleanup(new([32]byte), afterCollection, struct{}{})
}

func setPace() {
	const smallestHeap = 4 << 20 // the runtime's
	debug.SetGCPercent(int(100 + 100*headroom.Load()/max(read("/gc/heap/live:bytes"), smallestHeap)))
}

// Pack collects often until done is called. It is for building what will last, which
// would otherwise lie thinly among garbage, on pages that can never be given back.
func Pack() (done func()) {
	allow(packingHeadroom)
	return func() { allow(busyHeadroom) }
}

func allow(garbage uint64) {
	if tuning {
		headroom.Store(garbage)
		setPace()
	}
}

// FollowLoad runs for the life of the process.
func FollowLoad() {
	if !tuning {
		return
	}
	time.Sleep(time.Second)
	allocated, patience := read("/gc/heap/allocs:bytes"), 1
	for quiet := 0; ; {
		time.Sleep(time.Second)
		before := allocated
		if allocated = read("/gc/heap/allocs:bytes"); allocated-before > busyBytes {
			quiet = 0
			allow(busyHeadroom)
		} else if quiet++; quiet == patience {
			headroom.Store(0)
			debug.FreeOSMemory()
			quiet, patience = restSeconds, restSeconds
		}
	}
}

func read(metric string) uint64 {
	samples := []metrics.Sample{{Name: metric}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
