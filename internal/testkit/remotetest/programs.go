package remotetest

import (
	"os"
	"os/exec"
	"testing"
)

// Need skips a test if a program is not installed. With CRDKIT_TEST_ALL_TOOLS set, as in CI, the test fails instead.
func Need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		if os.Getenv("CRDKIT_TEST_ALL_TOOLS") != "" {
			t.Fatal(err)
		}
		t.Skipf("%s is not installed", program)
	}
}

// NeedGit is Need for git, which Commit, Git and the server's repositories run.
func NeedGit(t *testing.T) {
	t.Helper()
	Need(t, "git")
}
