package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

const (
	// LockName is the file beside crdkit.yaml that says what was vendored.
	LockName = "crdkit.lock"
	// lockFormat is the newest version of the file that this release reads.
	lockFormat = 1
)

// Lock is crdkit.lock: what each source gave when it was last fetched.
type Lock struct {
	Version int            `yaml:"version"`
	Sources map[string]Pin `yaml:"sources"`
}

// Pin is one source in the lock.
type Pin struct {
	Version string `yaml:"version,omitempty"`
	// Commit is what the tag pointed to, for a git source.
	Commit string `yaml:"commit,omitempty"`
	// Files holds digests, by path from the project's folder.
	Files map[string]string `yaml:"files"`
}

// VendoredPath is the only form that a path in the lock may have, since files
// are written and removed by it.
var VendoredPath = lazyregexp.New(`^schemas/[a-z0-9]([-.a-z0-9]*[a-z0-9])?/crds/[a-z0-9]([-a-z0-9]*[a-z0-9])?\.yaml$`)

// ReadLock returns the project's lock, which is empty if there is no file.
func (c *Config) ReadLock(source files.Source) (Lock, error) {
	l, path := Lock{Version: lockFormat}, c.Path(LockName)
	text, err := files.Read(source, files.Abs(source, path))
	if err == nil {
		// Unknown keys are refused, so a link to some other YAML file cannot get that file replaced.
		err = Decode(text, &l)
	}
	if l.Version > lockFormat {
		return l, fmt.Errorf("%s: format version %d is newer than this crdkit, which reads %d: upgrade crdkit", path, l.Version, lockFormat)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, fmt.Errorf("%s: %w", path, files.Cause(err))
	}
	if l.Sources == nil {
		l.Sources = map[string]Pin{}
	}
	for _, pinned := range l.Sources {
		for file := range pinned.Files {
			if !VendoredPath().MatchString(file) {
				return l, fmt.Errorf("%s: %q is not the path of a vendored CRD", path, file)
			}
		}
	}
	return l, nil
}

// VendoredFiles returns the vendored CRDs, as seen from the working folder.
func (c *Config) VendoredFiles(l Lock) (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Vendor)) {
		for _, file := range slices.Sorted(maps.Keys(l.Sources[name].Files)) {
			paths = append(paths, c.Path(file))
		}
	}
	return paths
}

// Owner is the source that a file belongs to, or "".
func (l Lock) Owner(file string) string {
	for name, pinned := range l.Sources {
		if _, ok := pinned.Files[file]; ok {
			return name
		}
	}
	return ""
}
