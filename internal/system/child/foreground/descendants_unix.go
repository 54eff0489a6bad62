//go:build unix

package foreground

import "os"

// descendants tracks the processes beneath this one.
type descendants struct{ pids map[int]bool }

// refresh lists them again. Where this process cannot adopt orphans, one that
// was seen before still counts after its parent has exited.
func (d *descendants) refresh() {
	children, found := map[int][]int{}, map[int]bool{}
	pending := []int{os.Getpid()}
	for pid, parent := range processParents() {
		children[parent] = append(children[parent], pid)
		if !adoptsOrphans && d.pids[pid] {
			pending = append(pending, pid)
		}
	}
	for i := 0; i < len(pending); i++ {
		if pid := pending[i]; !found[pid] {
			found[pid], pending = true, append(pending, children[pid]...)
		}
	}
	delete(found, os.Getpid())
	d.pids = found
}
