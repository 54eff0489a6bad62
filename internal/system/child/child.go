// Package child runs other programs for their output, and makes sure that they exit.
// Package foreground, beneath it, runs one that the user works with.
package child

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// pipeDelay bounds the wait for children that outlive a program and keep its output open.
const pipeDelay = time.Second

// Process is a program to run. Set its Dir, Env and streams, then call Output, or Start and Wait.
type Process struct {
	*exec.Cmd
	ctx        context.Context
	isDetached bool
	// stopWatchdog is set while a watchdog is running, which kills the group if this process dies.
	stopWatchdog func()
}

// Attached prepares a program that may prompt on the user's terminal. It is killed when ctx ends.
func Attached(ctx context.Context, name string, args ...string) *Process {
	p := &Process{Cmd: exec.CommandContext(ctx, name, args...), ctx: ctx}
	p.Cancel, p.WaitDelay = p.Kill, pipeDelay
	return p
}

// Detached prepares a program that has no terminal to prompt on. It is killed
// with its process group when ctx ends, or this process does.
func Detached(ctx context.Context, name string, args ...string) *Process {
	p := Attached(ctx, name, args...)
	p.isDetached, p.SysProcAttr = true, detachedAttributes()
	return p
}

// Start starts the program.
func (p *Process) Start() error {
	err := p.Cmd.Start()
	if err == nil && p.isDetached {
		p.stopWatchdog = startWatchdog(p.Process)
	}
	return err
}

// Wait waits for the program. It leaves alone what the program has left running,
// such as git's credential cache.
func (p *Process) Wait() error {
	if p.stopWatchdog != nil {
		defer p.stopWatchdog()
	}
	return p.Cmd.Wait()
}

// Run is Start and Wait.
func (p *Process) Run() error {
	if err := p.Start(); err != nil {
		return err
	}
	return p.Wait()
}

// Kill ends the program at once, with its process group if it is detached.
func (p *Process) Kill() error {
	switch {
	case p.Process == nil:
		return os.ErrProcessDone
	case p.isDetached:
		return killGroup(p.Process)
	}
	return p.Process.Kill()
}

// EnvironmentWithout is this process's environment, without the entries that start with a prefix.
func EnvironmentWithout(prefixes ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}
