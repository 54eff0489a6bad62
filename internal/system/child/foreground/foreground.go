// Package foreground runs a user's command as a shell would, and ends all that
// the command has started.
//
// A program that imports it may be started again as the command's supervisor,
// so only crdkit's command line imports it.
package foreground

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// pollInterval is how often to check for changes that send no signal.
const pollInterval = 100 * time.Millisecond

// Run runs a command on this process's standard streams, passes signals on to
// it, and returns its exit status: 128 plus the number of a signal that ended it.
// ctx only keeps it from starting; closing stop ends it. The command's descendants
// end with it, and all of them end if this process is killed.
func Run(ctx context.Context, stop <-chan struct{}, command []string, environment ...string) (status int, err error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, forwarded...)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	process := exec.Command(command[0], command[1:]...)
	process.Env = append(os.Environ(), environment...)
	process.Stdin, process.Stdout, process.Stderr = os.Stdin, os.Stdout, os.Stderr
	end, err := start(process)
	if err != nil {
		return 0, err
	}
	defer end()
	ended := make(chan error, 1)
	go func() { ended <- process.Wait() }()
	var stopping <-chan time.Time
	for {
		select {
		case received := <-signals:
			if !sentByTerminal(received) {
				_ = process.Process.Signal(received) // it may have just ended
			}
		case <-stop:
			// Repeatedly, since a supervisor that is still starting does not listen yet.
			stop, stopping = nil, time.Tick(pollInterval)
		case <-stopping:
			end()
		case err := <-ended:
			exit, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				return 0, err
			}
			return exitStatus(exit.Sys().(syscall.WaitStatus)), nil
		}
	}
}

func exitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
