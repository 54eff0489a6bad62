//go:build unix

package foreground

import "os"

// findDescendants lists the processes beneath this one. Where this process cannot adopt
// orphans, one that was seen before still counts after its parent has exited.
func (s *supervisor) findDescendants() {
	children, found := map[int][]int{}, map[int]bool{}
	pending := []int{os.Getpid()}
	for pid, parent := range processParents() {
		children[parent] = append(children[parent], pid)
		if !adoptsOrphans && s.descendants[pid] {
			pending = append(pending, pid)
		}
	}
	for i := 0; i < len(pending); i++ {
		if pid := pending[i]; !found[pid] {
			found[pid], pending = true, append(pending, children[pid]...)
		}
	}
	delete(found, os.Getpid())
	s.descendants = found
}
