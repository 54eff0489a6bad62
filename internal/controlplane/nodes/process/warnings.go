package process

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/crdkit/crdkit/internal/report"
)

// warnings tell the user what a Pod's status and logs would, since those end with the server.
type warnings struct {
	mu   sync.Mutex
	to   io.Writer
	said map[string]bool
}

// say prints a warning once, however often a container is restarted.
func (w *warnings) say(warning, output string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.to == nil || w.said[warning] {
		return
	}
	if w.said == nil {
		w.said = map[string]bool{}
	}
	w.said[warning] = true
	var text strings.Builder
	text.WriteString("warning: " + report.Printable(warning) + "\n")
	for line := range strings.Lines(output) {
		text.WriteString("  | " + report.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")) + "\n")
	}
	_, _ = io.WriteString(w.to, text.String())
}

func (w *warnings) ifNeverRan(i *image) {
	switch {
	case i.wasTried:
	case i.wasMatched:
		w.say(fmt.Sprintf("--image %s never ran: its container was still waiting, perhaps for a Secret, a ConfigMap or an init container", i.name), "")
	default:
		w.say(fmt.Sprintf("--image %s never ran: no Pod on a node had that image", i.name), "")
	}
}
