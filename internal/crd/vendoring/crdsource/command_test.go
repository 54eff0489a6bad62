//go:build unix

package crdsource

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/crdkit/crdkit/internal/cli/config"
)

func TestCommand(t *testing.T) {
	here := Options{Folder: t.TempDir()}
	write(t, here.Folder, "1.0.txt", "content")
	wantFiles(t, config.Source{Command: "echo noise >&2; cat {bare}.txt", Version: "v1.0"}, here, "command.yaml=content")
	wantFailure(t, config.Source{Command: "echo half; echo broken >&2; exit 3"}, here, "exit status 3\n  broken")
	wantFailure(t, config.Source{Command: "true"}, here, "printed nothing")

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Fetch(ctx, config.Source{Command: "sleep 600 | cat"}, here); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
