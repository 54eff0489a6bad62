package process

import (
	"golang.org/x/sys/windows"

	"github.com/crdkit/crdkit/internal/system/child"
)

// terminate kills, since Windows has no signal for a process without a console.
func terminate(p *child.Process) error { return p.Kill() }

// holdChildren returns a way to end what a process leaves behind when it exits.
func holdChildren(p *child.Process) (end func()) {
	job, err := child.NewJob(p.Process)
	if err != nil {
		return func() {}
	}
	return job.Close
}

// errAddressInUse is what listening on a port gives if another program does.
const errAddressInUse = windows.WSAEADDRINUSE
