package foreground

import (
	"os"
	"os/exec"
	"sync"

	"github.com/crdkit/crdkit/internal/system/child"
)

var forwarded = []os.Signal{os.Interrupt}

// sentByTerminal is always true: Ctrl-C goes to every process of the console.
func sentByTerminal(os.Signal) bool { return true }

// start starts a command, and returns a way to end it with its descendants.
func start(command *exec.Cmd) (end func(), err error) {
	if err := command.Start(); err != nil {
		return nil, err
	}
	if job, err := child.NewJob(command.Process); err == nil {
		return sync.OnceFunc(job.Close), nil
	}
	return func() { _ = command.Process.Kill() }, nil
}
