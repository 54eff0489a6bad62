//go:build !linux

package process

// hostsToBind has both, since here a listener on one does not block the other.
var hostsToBind = []string{loopback, ""}

// ownSockets cannot tell whose a socket is on this system.
type ownSockets struct{}

// listenerOn trusts only the ports that were free when the process started.
func (*ownSockets) listenerOn(_ int32, _ int, wasFree bool) listener {
	if wasFree {
		return ownProcess
	}
	return otherProgram
}
