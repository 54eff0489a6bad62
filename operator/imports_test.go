package operator_test

import (
	"os/exec"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// An operator must not pay for linking the API server.
func TestImportsNoServer(t *testing.T) {
	for path := range strings.Lines(string(Must(exec.CommandContext(t.Context(), "go", "list", "-deps", "./...").Output())(t))) {
		if strings.HasPrefix(path, "k8s.io/kubernetes/") || strings.HasPrefix(path, "github.com/crdkit/crdkit/server") {
			t.Errorf("it imports %s", path)
		}
	}
}
