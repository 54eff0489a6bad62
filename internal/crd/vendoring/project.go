// Package vendoring keeps copies of upstream CRDs in a project, pinned by
// crdkit.yaml and crdkit.lock.
package vendoring

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/crdkit/crdkit/internal/workspace/files"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/system/atomicfile"
)

// Project is the folder of a crdkit.yaml.
type Project struct {
	config config.Config
	lock   config.Lock
}

// Open reads a project's lock, if it has one.
func Open(c config.Config) (*Project, error) {
	l, err := c.ReadLock(files.Disk)
	return &Project{c, l}, err
}

// Names are those of the sources, in order.
func (p *Project) Names() []string { return slices.Sorted(maps.Keys(p.config.Vendor)) }

// Files are the vendored CRDs, as seen from the working folder.
func (p *Project) Files() []string { return p.config.VendoredFiles(p.lock) }

// current reads a source's files, which must be as the lock has them.
func (p *Project) current(name string) (tree, error) {
	pinned, ok := p.lock.Sources[name]
	if !ok {
		return nil, fmt.Errorf("it is not in %s", config.LockName)
	}
	files := tree{}
	var errs []error
	for _, file := range slices.Sorted(maps.Keys(pinned.Files)) {
		content, err := p.read(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			errs = append(errs, fmt.Errorf("%s is missing", file))
		case err != nil:
			errs = append(errs, err)
		case digest(content) != pinned.Files[file]:
			errs = append(errs, fmt.Errorf("%s has been changed since it was vendored", file))
		}
		files[file] = content
	}
	return files, errors.Join(errs...)
}

var errNotRegular = errors.New("is not a plain file")

// read returns a vendored file's content. It refuses a FIFO or a device, which could block.
func (p *Project) read(file string) ([]byte, error) {
	if atomicfile.IsStream(p.config.Path(file)) {
		return nil, fmt.Errorf("%s %w", file, errNotRegular)
	}
	return os.ReadFile(p.config.Path(file))
}

func (p *Project) has(name string) bool {
	_, ok := p.config.Vendor[name]
	return ok
}
