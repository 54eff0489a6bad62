//go:build unix && !linux

package foreground

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

const adoptsOrphans = false

func executable() (string, error) { return os.Executable() }

func adoptOrphans() *syscall.SysProcAttr { return nil }

// processParents maps each process to its parent.
func processParents() map[int]int {
	ps := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=")
	listing, err := ps.Output()
	if err != nil {
		return nil
	}
	parents := map[int]int{}
	for line := range strings.Lines(string(listing)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil && pid != ps.Process.Pid {
			parents[pid] = parent
		}
	}
	return parents
}
