//go:build unix

package foreground

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// asRunner makes the test binary run its arguments, as crdkit serve does.
const asRunner = "FOREGROUND_TEST_RUNNER"

func TestMain(m *testing.M) {
	if os.Getenv(asRunner) == "" {
		os.Exit(m.Run())
	}
	status, err := Run(context.Background(), nil, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(status)
}

func runner(t *testing.T, command ...string) *exec.Cmd {
	process := exec.CommandContext(t.Context(), Must(os.Executable())(t), command...)
	process.Env, process.Dir = append(os.Environ(), asRunner+"=1"), t.TempDir()
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return process
}

// startScript returns once a script has printed a line. Its output reaches its
// end only when all its descendants are gone.
func startScript(t *testing.T, script string) (process *exec.Cmd, rest func() string) {
	process = runner(t, "sh", "-c", script)
	reader, writer, err := os.Pipe()
	Check(t, err)
	process.Stdout = writer
	Check(t, process.Start())
	Check(t, writer.Close())
	Check(t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
	output := bufio.NewReader(reader)
	Must(output.ReadString('\n'))(t)
	return process, func() string {
		text, err := io.ReadAll(output)
		if err != nil {
			t.Fatalf("a descendant is still running: %v", err)
		}
		Check(t, reader.Close())
		_ = process.Wait() // ProcessState tells how it ended
		return string(text)
	}
}

func TestDescendantsEnd(t *testing.T) {
	// The inner shell is a wrapper's child, like the program beneath go run.
	const operator = `sh -c 'trap "echo stopped; exit" INT TERM; echo ready; while :; do sleep 0.05; done'`
	for name, c := range map[string]struct {
		script string
		signal syscall.Signal
		status int
		output string
	}{
		"SIGTERM to a wrapper that dies":       {operator + "; exit 1", syscall.SIGTERM, 143, "stopped\n"},
		"SIGHUP to a wrapper that dies":        {operator + "; exit 1", syscall.SIGHUP, 129, "stopped\n"},
		"SIGINT to a wrapper that waits":       {"trap : INT; " + operator + "; exit 3", syscall.SIGINT, 3, "stopped\n"},
		"SIGKILL":                              {operator + "; exit 1", syscall.SIGKILL, -1, "stopped\n"},
		"SIGKILL, and SIGTERM is ignored":      {"trap '' TERM; sleep 300 & echo ready; wait", syscall.SIGKILL, -1, ""},
		"a signal that does not end a command": {"trap 'echo noted; exit 4' USR1; echo ready; while :; do sleep 0.05; done", syscall.SIGUSR1, 4, "noted\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			process, rest := startScript(t, c.script)
			Check(t, process.Process.Signal(c.signal))
			if output := rest(); output != c.output || process.ProcessState.ExitCode() != c.status {
				t.Errorf("got %q and %v; want %q and %d", output, process.ProcessState, c.output, c.status)
			}
		})
	}
}

func TestOrphansEnd(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil || !adoptsOrphans {
		t.Skip("this needs Linux and setsid")
	}
	const daemon = "(env -i setsid sleep 300 &); echo ready; "
	process, rest := startScript(t, daemon+"exit 7")
	if rest(); process.ProcessState.ExitCode() != 7 {
		t.Errorf("got %v", process.ProcessState)
	}
	// As a CI job's timeout does, to the whole process group.
	process, rest = startScript(t, `until [ "$(cut -d' ' -f6 /proc/$PPID/stat)" = $PPID ]; do sleep 0.01; done; setsid sh -c 'echo ready; sleep 300' & wait`)
	Check(t, syscall.Kill(-process.Process.Pid, syscall.SIGKILL))
	rest()
}

func TestStopEndsTheCommand(t *testing.T) {
	stop := make(chan struct{})
	close(stop)
	if status, err := Run(t.Context(), stop, []string{"sleep", "300"}); status != 143 || err != nil {
		t.Errorf("got %d, %v", status, err)
	}
}

func TestCommandGetsStreamsAndDescriptors(t *testing.T) {
	process := runner(t, "sh", "-c", `cat; cat <&3; echo "$0"`)
	path := process.Dir + "/third"
	WriteFile(t, path, "third ")
	third := Must(os.Open(path))(t)
	process.Stdin, process.ExtraFiles = strings.NewReader("input "), []*os.File{third}
	if output := string(Must(process.Output())(t)); output != "input third sh\n" {
		t.Errorf("got %q", output)
	}
	Check(t, third.Close())
}

func TestCommandThatCannotStart(t *testing.T) {
	process := runner(t, "./missing")
	if output, _ := process.CombinedOutput(); process.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "./missing") {
		t.Errorf("got %q and %v", output, process.ProcessState)
	}
}
