// Package vendoring keeps copies of upstream CRDs in a project, pinned by
// crdkit.yaml and crdkit.lock.
package vendoring

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/crdkit/crdkit/internal/config"
	"github.com/crdkit/crdkit/internal/crdsource"
)

// Project is the folder of a crdkit.yaml.
type Project struct {
	config config.Config
	lock   lock
}

// Open reads a project's lock, if it has one.
func Open(c config.Config) (*Project, error) {
	l, err := readLock(c.Path(lockName))
	return &Project{c, l}, err
}

// Names are those of the sources, in order.
func (p *Project) Names() []string { return slices.Sorted(maps.Keys(p.config.Vendor)) }

// Files are the vendored CRDs, as seen from the working folder.
func (p *Project) Files() (files []string) {
	for _, name := range p.Names() {
		for _, file := range slices.Sorted(maps.Keys(p.lock.Sources[name].Files)) {
			files = append(files, p.config.Path(file))
		}
	}
	return files
}

// current reads a source's files, which must be as the lock has them.
func (p *Project) current(name string) (tree, error) {
	pinned, ok := p.lock.Sources[name]
	if !ok {
		return nil, fmt.Errorf("it is not in %s", lockName)
	}
	files := tree{}
	var faults []error
	for _, file := range slices.Sorted(maps.Keys(pinned.Files)) {
		content, err := os.ReadFile(p.config.Path(file))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			faults = append(faults, fmt.Errorf("%s is missing", file))
		case err != nil:
			faults = append(faults, err)
		case digest(content) != pinned.Files[file]:
			faults = append(faults, fmt.Errorf("%s has been changed since it was vendored", file))
		}
		files[file] = content
	}
	return files, errors.Join(faults...)
}

// store makes a tree a source's files. It heeds no context: all that can fail
// for want of room comes first, and the renames that follow are quick.
func (p *Project) store(name string, source config.Source, fetched crdsource.Fetched, files tree) error {
	if err := p.checkOwnership(name, files); err != nil {
		return err
	}
	if err := os.MkdirAll(p.config.Path("schemas"), 0o755); err != nil {
		return err
	}
	// A root, so that not even a link leads out of the folder.
	root, err := os.OpenRoot(p.config.Path("schemas"))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	inside := func(file string) string { return file[len("schemas/"):] }

	pinned, suffix := pin{Version: source.Version, Commit: fetched.Commit, Files: map[string]string{}}, "."+rand.Text()
	for file, content := range files {
		pinned.Files[file] = digest(content)
		defer func() { _ = root.Remove(inside(file) + suffix) }()
		if err := errors.Join(root.MkdirAll(path.Dir(inside(file)), 0o755), root.WriteFile(inside(file)+suffix, content, 0o644)); err != nil {
			return err
		}
	}
	if _, err := root.Stat(".gitattributes"); errors.Is(err, fs.ErrNotExist) {
		if err := root.WriteFile(".gitattributes", []byte("# Digests are of exact bytes.\n*/crds/*.yaml -text\n"), 0o644); err != nil {
			return err
		}
	}
	for file := range files {
		if err := root.Rename(inside(file)+suffix, inside(file)); err != nil {
			return err
		}
	}
	for file := range p.lock.Sources[name].Files {
		if _, stays := files[file]; !stays {
			if err := root.Remove(inside(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	p.lock.Sources[name] = pinned
	// A source that was taken out of crdkit.yaml leaves the lock with the next write.
	maps.DeleteFunc(p.lock.Sources, func(other string, _ pin) bool { return other != name && !p.has(other) })
	return errors.Join(p.lock.write(p.config.Path(lockName)), p.config.SaveSource(name, source))
}

func (p *Project) has(name string) bool {
	_, ok := p.config.Vendor[name]
	return ok
}

// checkOwnership refuses to overwrite another source's file, or the user's own.
func (p *Project) checkOwnership(name string, files tree) error {
	for _, file := range slices.Sorted(maps.Keys(files)) {
		owner := p.lock.owner(file)
		if owner != name && p.has(owner) {
			return fmt.Errorf("%s belongs to the source %s; leave its group out with --group", file, owner)
		}
		if content, err := os.ReadFile(p.config.Path(file)); owner == "" && err == nil && !bytes.Equal(content, files[file]) {
			return fmt.Errorf("%s exists and was not vendored; move it away first", file)
		}
	}
	return nil
}
