// Package child runs a user's command as a shell would.
package child

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// Run runs a command on this process's standard streams, passes signals on to
// it, and returns its exit status: 128 plus the number of a signal that ended it.
// ctx only keeps it from starting.
func Run(ctx context.Context, command []string, environment ...string) (status int, err error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, forwarded...)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	process := exec.Command(command[0], command[1:]...)
	process.Env = append(os.Environ(), environment...)
	process.Stdin, process.Stdout, process.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := process.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- process.Wait() }()
	for {
		select {
		case received := <-signals:
			if !sentByTerminal(received) {
				_ = process.Process.Signal(received) // it may have just ended
			}
		case err := <-ended:
			exit, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				return 0, err
			}
			if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
				return 128 + int(wait.Signal()), nil
			}
			return exit.ExitCode(), nil
		}
	}
}
