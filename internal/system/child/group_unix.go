//go:build unix

package child

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Shell is Detached for a line of the system's shell.
func Shell(ctx context.Context, line string) *Process { return Detached(ctx, "sh", "-c", "--", line) }

// detachedAttributes start a session, which is a process group with no terminal.
func detachedAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killGroup(leader *os.Process) error {
	err := syscall.Kill(-leader.Pid, syscall.SIGKILL)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}

// startWatchdog starts a shell that kills the group when its input ends, which
// happens only if this process dies. It returns nil on a system with no shell.
func startWatchdog(leader *os.Process) (stop func()) {
	watchdog := exec.Command("/bin/sh", "-c", `read -r _; kill -s KILL -- "-$1"`, "crdkit-watchdog", strconv.Itoa(leader.Pid))
	watchdog.SysProcAttr = detachedAttributes()
	if _, err := watchdog.StdinPipe(); err != nil || watchdog.Start() != nil {
		return nil
	}
	return func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait() // also closes the pipe
	}
}
