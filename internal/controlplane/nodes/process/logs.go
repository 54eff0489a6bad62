package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	// maxLogBytes is the kubelet's default for one run of a container. docs/nodes.md states it.
	maxLogBytes = 10 << 20
	// entryBytes is what an entry costs beyond its text, and a longer line than maxEntryBytes takes several.
	entryBytes    = 64
	maxEntryBytes = 16 << 10
	// tailLines and tailBytes bound the output that explains a failure.
	tailLines = 20
	tailBytes = 4096
	// timestampFormat is the kubelet's.
	timestampFormat = "2006-01-02T15:04:05.000000000Z07:00"
)

// log keeps the end of a process's output.
type log struct {
	mu sync.Mutex
	// entries are never changed, so readers keep slices of them. dropped counts those before.
	entries       []entry
	dropped, size int
	isClosed      bool
	// grown is closed and replaced at each change.
	grown chan struct{}
}

type entry struct {
	time        time.Time
	text        string
	startsALine bool
}

func newLog() *log { return &log{grown: make(chan struct{})} }

func (l *log) readFrom(output io.Reader) {
	reader := bufio.NewReaderSize(output, maxEntryBytes)
	for startsALine := true; ; {
		text, err := reader.ReadSlice('\n')
		if len(text) > 0 {
			l.add(entry{time.Now(), string(text), startsALine})
		}
		if startsALine = err == nil; err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (l *log) add(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries, l.size = append(l.entries, e), l.size+len(e.text)+entryBytes
	for l.size > maxLogBytes {
		l.size -= len(l.entries[0].text) + entryBytes
		l.entries, l.dropped = l.entries[1:], l.dropped+1
	}
	close(l.grown)
	l.grown = make(chan struct{})
}

func (l *log) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isClosed = true
	close(l.grown)
}

// since returns the entries from a position on, and the position after them. grown is nil if no more will come.
func (l *log) since(position int) (entries []entry, next int, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isClosed {
		grown = l.grown
	}
	return slices.Clip(l.entries[max(position-l.dropped, 0):]), l.dropped + len(l.entries), grown
}

func lastLines(entries []entry, count int64) []entry {
	start := len(entries)
	for ; start > 0 && count > 0; start-- {
		if entries[start-1].startsALine {
			count--
		}
	}
	return entries[start:]
}

func (l *log) tail() string {
	entries, _, _ := l.since(0)
	var text strings.Builder
	for _, e := range lastLines(entries, tailLines) {
		text.WriteString(e.text)
	}
	return strings.ToValidUTF8(text.String()[max(0, text.Len()-tailBytes):], "")
}

// Logs writes a container's output, as kubectl logs asks for it. found is false if the
// container has never been a process. With Follow, it returns when the process or ctx ends.
func (r *Runner) Logs(ctx context.Context, uid types.UID, container string, options *corev1.PodLogOptions, to io.Writer) (found bool, err error) {
	var current, previous *Process
	r.mu.Lock()
	if pod := r.pods[uid]; pod != nil {
		current, previous = pod.current[container], pod.previous[container]
	}
	r.mu.Unlock()
	switch {
	case current == nil:
		return false, nil
	case !options.Previous || current.willRestart(): // during the back-off, the last run is both
		return true, current.log.write(ctx, options, to)
	case previous == nil:
		return true, fmt.Errorf("previous terminated container %q in pod %q not found", container, current.request.Pod.Name)
	}
	return true, previous.log.write(ctx, options, to)
}

func (l *log) write(ctx context.Context, options *corev1.PodLogOptions, to io.Writer) error {
	var since time.Time
	if options.SinceTime != nil {
		since = options.SinceTime.Time
	} else if options.SinceSeconds != nil {
		since = time.Unix(time.Now().Unix()-*options.SinceSeconds, 0)
	}
	left := ptr.Deref(options.LimitBytes, math.MaxInt64)
	entries, next, grown := l.since(0)
	if options.TailLines != nil {
		entries = lastLines(entries, *options.TailLines)
	}
	for buffer := bufio.NewWriter(to); ; entries, next, grown = l.since(next) {
		for _, e := range entries {
			if e.time.Before(since) {
				continue
			}
			text := e.text
			if options.Timestamps && e.startsALine {
				text = e.time.UTC().Format(timestampFormat) + " " + text
			}
			text = text[:max(0, min(int64(len(text)), left))]
			left -= int64(len(text))
			_, _ = buffer.WriteString(text) // Flush returns the error
		}
		if err := buffer.Flush(); err != nil || !options.Follow || grown == nil || left <= 0 {
			return err
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return nil
		}
	}
}
