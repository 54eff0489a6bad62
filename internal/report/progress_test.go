package report

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var terminal strings.Builder
		expect := func(when, want string) {
			t.Helper()
			if got := terminal.String(); got != want {
				t.Errorf("%s: drew %q, want %q", when, got, want)
			}
			terminal.Reset()
		}
		progress := NewProgress(&terminal)

		time.Sleep(499 * time.Millisecond)
		progress.Set(1, 10)
		progress.Clear()
		expect("in a short run", "")

		time.Sleep(time.Millisecond)
		progress.Set(1, 0)
		expect("without a total", "")

		var workers sync.WaitGroup
		for range 8 {
			workers.Go(func() { progress.Set(5, 10) })
		}
		workers.Wait()
		expect("in a long run", "\r[===============               ]  50%")

		time.Sleep(99 * time.Millisecond)
		progress.Set(6, 10)
		expect("too soon", "")

		time.Sleep(time.Millisecond)
		progress.Set(11, 10)
		expect("past the total", "\r[==============================] 100%")

		progress.Clear()
		progress.Clear()
		expect("cleared twice", "\r"+strings.Repeat(" ", 37)+"\r")
	})
}
