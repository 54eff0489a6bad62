//go:build unix

package child

import (
	"os"

	"golang.org/x/sys/unix"
)

var forwarded = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}

// sentByTerminal says whether the command got a signal too. Ctrl-C goes to the
// whole foreground job, and many programs take a second one as "stop at once".
func sentByTerminal(signal os.Signal) bool {
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return (signal == unix.SIGINT || signal == unix.SIGQUIT) && err == nil && foreground == unix.Getpgrp()
}
