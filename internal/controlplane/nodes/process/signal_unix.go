//go:build unix

package process

import (
	"syscall"

	"github.com/crdkit/crdkit/internal/system/child"
)

// terminate signals the whole group, since wrappers such as go run pass nothing on.
func terminate(p *child.Process) error { return syscall.Kill(-p.Process.Pid, syscall.SIGTERM) }

// holdChildren returns a way to end what a process leaves behind when it exits.
func holdChildren(p *child.Process) (end func()) { return func() { _ = p.Kill() } }

// errAddressInUse is what listening on a port gives if another program does.
const errAddressInUse = syscall.EADDRINUSE
