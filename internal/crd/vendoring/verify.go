package vendoring

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/cli/config"
)

// Verify lists where crdkit.yaml, the lock and the files disagree. It reads only the disk.
func (p *Project) Verify() (findings []string) {
	for _, name := range p.Names() {
		if _, err := p.current(name); err != nil {
			for line := range strings.SplitSeq(err.Error(), "\n") {
				findings = append(findings, name+": "+line)
			}
		} else if wanted, pinned := p.config.Vendor[name].Version, p.lock.Sources[name].Version; wanted != pinned {
			findings = append(findings, fmt.Sprintf("%s: %s has version %q, but %q is vendored", name, config.FileName, wanted, pinned))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.lock.Sources)) {
		if !p.has(name) {
			findings = append(findings, fmt.Sprintf("%s: it is in %s, but not in %s", name, config.LockName, config.FileName))
		}
	}
	files, _ := fs.Glob(os.DirFS(p.config.Path(".")), "schemas/*/crds/*") // only a bad pattern fails
	for _, file := range files {
		if p.lock.Owner(file) == "" {
			findings = append(findings, file+" belongs to no source")
		}
	}
	return findings
}
