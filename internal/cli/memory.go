package cli

import (
	"os"
	"runtime/debug"
	"time"
)

// sprint trades memory for time in the first second, when the heap is small and
// grows fast, so that collecting would cost the most and free the least.
func sprint() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(600)
	time.AfterFunc(time.Second, func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	})
}
