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
	// compactHeadroom is the least that does not slow a server's start.
	compactHeadroom = 8 << 20
	// busyBytes is more than an idle server allocates in a second.
	busyBytes = 2 << 20
	// idleSeconds is how long a pause must last to count as idle.
	idleSeconds = 10
)

var (
	// tuning is off if the user tunes the collector.
	tuning   = os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == ""
	headroom atomic.Uint64
	// conserving means that there is no headroom, however busy the process is.
	conserving atomic.Bool
)

// With so few imports this runs before Kubernetes' packages are initialized, when
// the heap is small and grows fast, and collecting would cost most and free least.
func init() {
	if tuning {
		headroom.Store(busyHeadroom)
		afterCollection(struct{}{})
	}
}

// afterCollection runs after every garbage collection, as the cleanup of an unreferenced object.
func afterCollection(struct{}) {
	setGCPercent()
	runtime.AddCleanup(new([32]byte), afterCollection, struct{}{})
}

func setGCPercent() {
	const smallestHeap = 4 << 20 // the runtime's
	debug.SetGCPercent(int(100 + 100*headroom.Load()/max(readMetric("/gc/heap/live:bytes"), smallestHeap)))
}

// Pack collects garbage often until done is called. Use it while building long-lived data,
// which would otherwise be scattered over many pages that can then never be freed.
func Pack() (done func()) {
	setHeadroom(compactHeadroom)
	return func() { setHeadroom(busyHeadroom) }
}

// Conserve gives up the headroom for good. Use it for work that mostly waits for the network.
func Conserve() {
	setHeadroom(0)
	conserving.Store(true)
}

func setHeadroom(garbage uint64) {
	if tuning && !conserving.Load() {
		headroom.Store(garbage)
		setGCPercent()
	}
}

// FollowLoad frees memory whenever the process is idle. It runs until the process exits.
func FollowLoad() {
	if !tuning {
		return
	}
	time.Sleep(time.Second)
	allocated, freeAfter := readMetric("/gc/heap/allocs:bytes"), 1
	for quiet := 0; ; {
		time.Sleep(time.Second)
		before := allocated
		if allocated = readMetric("/gc/heap/allocs:bytes"); allocated-before > busyBytes {
			quiet = 0
			setHeadroom(busyHeadroom)
		} else if quiet++; quiet == freeAfter {
			headroom.Store(0)
			debug.FreeOSMemory()
			quiet, freeAfter = idleSeconds, idleSeconds
		}
	}
}

func readMetric(metric string) uint64 {
	samples := []metrics.Sample{{Name: metric}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
