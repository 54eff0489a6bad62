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
	mu      sync.Mutex
	to      io.Writer
	printed map[string]bool
}

// print writes a warning once, however often a container is restarted.
func (w *warnings) print(warning, output string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.to == nil || w.printed[warning] {
		return
	}
	if w.printed == nil {
		w.printed = map[string]bool{}
	}
	w.printed[warning] = true
	var text strings.Builder
	text.WriteString("warning: " + report.Printable(warning) + "\n")
	for line := range strings.Lines(output) {
		text.WriteString("  | " + report.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")) + "\n")
	}
	_, _ = io.WriteString(w.to, text.String())
}

func (w *warnings) printIfNeverRan(i *image) {
	switch {
	case i.wasTried:
	case i.wasMatched:
		w.print(fmt.Sprintf("--image %s never ran: its container was still waiting, perhaps for a Secret, a ConfigMap or an init container", i.name), "")
	default:
		w.print(fmt.Sprintf("--image %s never ran: no Pod on a node had that image", i.name), "")
	}
}
