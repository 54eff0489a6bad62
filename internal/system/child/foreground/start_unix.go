//go:build unix

package foreground

import (
	"os"
	"os/exec"
	"strconv"

	"golang.org/x/sys/unix"
)

var forwarded = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}

// isKeyboardSignal says whether a terminal sends a signal, to its whole foreground job.
func isKeyboardSignal(signal os.Signal) bool { return signal == unix.SIGINT || signal == unix.SIGQUIT }

// sentByTerminal says whether the command got a signal too. Many programs take
// a second Ctrl-C as "stop at once".
func sentByTerminal(signal os.Signal) bool {
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return isKeyboardSignal(signal) && err == nil && foreground == unix.Getpgrp()
}

// start starts a command beneath a supervisor, which takes its place in the Cmd.
// It returns a way to end the command with its descendants.
func start(command *exec.Cmd) (end func(), err error) {
	ending := unix.SIGKILL
	if self, err := executable(); err == nil { // else there is no /proc, and the command runs alone
		command.Args = append([]string{supervisorName, strconv.Itoa(os.Getpid()), command.Path}, command.Args...)
		command.Path, ending = self, endSignal
	}
	return func() { _ = command.Process.Signal(ending) }, command.Start()
}
