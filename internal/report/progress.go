package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// progressDelay keeps the bar out of short runs.
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	progressCells    = 30
)

// Progress is a one-line percentage bar for long runs. It is safe for
// concurrent use, and a nil Progress shows nothing.
type Progress struct {
	terminal io.Writer

	mu       sync.Mutex
	nextDraw time.Time
	shown    string
}

// NewProgress starts timing a run. The caller decides that terminal is one.
func NewProgress(terminal io.Writer) *Progress {
	return &Progress{terminal: terminal, nextDraw: time.Now().Add(progressDelay)}
}

// Set says how far the run is. It draws only once the run has taken half a
// second, at most ten times a second, and only if the total is known.
func (p *Progress) Set(done, total int64) {
	if p == nil || total <= 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Before(p.nextDraw) {
		return
	}
	p.nextDraw = now.Add(progressInterval)

	percent := int(100 * float64(min(max(done, 0), total)) / float64(total))
	bar := fmt.Sprintf("[%-*s] %3d%%", progressCells, strings.Repeat("=", percent*progressCells/100), percent)
	if bar != p.shown {
		p.shown = bar
		p.draw(bar)
	}
}

// Clear erases the bar so that other output can take its line. A later Set
// draws it again.
func (p *Progress) Clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown != "" {
		p.draw(strings.Repeat(" ", len(p.shown)) + "\r")
		p.shown = ""
	}
}

func (p *Progress) draw(line string) {
	// A bar that cannot be drawn is no reason to stop the run.
	_, _ = io.WriteString(p.terminal, "\r"+line)
}
