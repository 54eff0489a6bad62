//go:build unix

package foreground

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

// The supervisor is a second process of this program, between it and the command:
//
//	crdkit-supervisor PARENT-PID PATH NAME [ARG]...
//
// It outlives a parent that is killed. It also lets the command stay in the
// parent's process group, where pipelines, Ctrl-C and Ctrl-Z work as usual.
const (
	supervisorName = "crdkit-supervisor"
	// endSignal tells the supervisor to end the command and its descendants.
	endSignal = syscall.SIGALRM

	// gracePeriod is the time between SIGTERM and SIGKILL, and shortGracePeriod
	// is that time once the parent, and so the server, is gone. docs/serve.md states both.
	gracePeriod      = 5 * time.Second
	shortGracePeriod = time.Second
)

// In init, so that the supervisor does not pay for initializing most of Kubernetes.
func init() {
	if len(os.Args) < 4 || os.Args[0] != supervisorName {
		return
	}
	status, err := supervise(os.Args[1], os.Args[2], os.Args[3:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "crdkit:", err)
		status = 2
	}
	os.Exit(status)
}

type supervisor struct {
	parent, command int
	descendants     map[int]bool
	// status is the command's, once hasExited.
	status    int
	hasExited bool
}

func supervise(parent, path string, args []string) (status int, err error) {
	s := new(supervisor)
	if s.parent, err = strconv.Atoi(parent); err != nil {
		return 0, err
	}
	signals, exits := make(chan os.Signal, 8), make(chan os.Signal, 1)
	signal.Notify(signals, append(forwarded, endSignal)...)
	signal.Notify(exits, syscall.SIGCHLD)
	s.command, err = syscall.ForkExec(path, args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: adoptOrphans()})
	if err != nil {
		return 0, fmt.Errorf("running %q: %w", path, err)
	}
	// From here on, signals for the whole job do not reach the supervisor.
	_, _ = syscall.Setsid()

	s.awaitCommand(signals, exits)
	s.endDescendants()
	if !s.hasExited {
		return 0, fmt.Errorf("could not end %q, process %d", path, s.command)
	}
	return s.status, nil
}

// awaitCommand returns when the command has exited or must be ended.
func (s *supervisor) awaitCommand(signals, exits <-chan os.Signal) {
	for poll := time.Tick(2 * pollInterval); !s.hasExited && !s.parentIsGone(); {
		select {
		case received := <-signals:
			if received == endSignal {
				return
			}
			s.forward(received.(syscall.Signal))
		case <-exits:
			s.reap()
		case <-poll:
			if !adoptsOrphans {
				s.findDescendants()
			}
		}
	}
}

func (s *supervisor) parentIsGone() bool { return os.Getppid() != s.parent }

// forward sends a keyboard signal to the command's whole job, as a terminal would.
// Wrappers such as go run ignore it, and count on their child to get it too.
func (s *supervisor) forward(received syscall.Signal) {
	job, err := syscall.Getpgid(s.command)
	s.findDescendants()
	_ = syscall.Kill(s.command, received)
	if err != nil || !isKeyboardSignal(received) {
		return
	}
	for pid := range s.descendants {
		if group, err := syscall.Getpgid(pid); err == nil && group == job && pid != s.command {
			_ = syscall.Kill(pid, received)
		}
	}
}

// reap collects the children that have exited, and says whether any is left.
func (s *supervisor) reap() (hasChildren bool) {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil || pid == 0:
			return err == nil
		case pid == s.command && !s.hasExited:
			s.status, s.hasExited = exitStatus(status), true
		}
	}
}

func (s *supervisor) endDescendants() {
	// A moment for those that are about to exit, such as a tee that has the last output.
	if s.awaitDescendants(pollInterval) {
		return
	}
	grace := gracePeriod
	if s.parentIsGone() {
		grace = shortGracePeriod
	}
	s.signalDescendants(syscall.SIGTERM)
	s.signalDescendants(syscall.SIGCONT)
	if s.awaitDescendants(grace) {
		return
	}
	// One may start another just before it dies. One that runs as another user never dies.
	for range 10 {
		s.signalDescendants(syscall.SIGKILL)
		if s.awaitDescendants(pollInterval) {
			return
		}
	}
}

func (s *supervisor) signalDescendants(signal syscall.Signal) {
	if !s.hasExited && !s.descendants[s.command] {
		_ = syscall.Kill(s.command, signal) // the processes could not be listed
	}
	for pid := range s.descendants {
		_ = syscall.Kill(pid, signal)
	}
}

// awaitDescendants says whether they all ended in time. If not, s.descendants is up to date.
func (s *supervisor) awaitDescendants(limit time.Duration) bool {
	for deadline := time.Now().Add(limit); ; time.Sleep(pollInterval / 5) {
		hasChildren := s.reap()
		if !hasChildren && adoptsOrphans {
			return true
		}
		s.findDescendants()
		if !hasChildren && len(s.descendants) == 0 {
			return true
		}
		if time.Now().After(deadline) {
			return false
		}
	}
}
