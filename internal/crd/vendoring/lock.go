package vendoring

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/system/atomicfile"
)

const (
	lockName = "crdkit.lock"
	// lockFormat is the newest version of the file that this release reads.
	lockFormat = 1
)

// lock is crdkit.lock: what each source gave when it was last fetched.
type lock struct {
	Version int            `yaml:"version"`
	Sources map[string]pin `yaml:"sources"`
}

type pin struct {
	Version string `yaml:"version,omitempty"`
	// Commit is what the tag pointed to, for a git source.
	Commit string `yaml:"commit,omitempty"`
	// Files holds digests, by path from the project's folder.
	Files map[string]string `yaml:"files"`
}

// vendoredPath is the only form that a path in the lock may have, since files
// are written and removed by it.
var vendoredPath = regexp.MustCompile(`^schemas/[a-z0-9]([-.a-z0-9]*[a-z0-9])?/crds/[a-z0-9]([-a-z0-9]*[a-z0-9])?\.yaml$`)

func readLock(path string) (lock, error) {
	l := lock{Version: lockFormat}
	text, err := os.ReadFile(path)
	if err == nil {
		// Unknown keys are refused, so a link to some other YAML file cannot get that file replaced.
		err = config.Decode(text, &l)
	}
	if l.Version > lockFormat {
		return l, fmt.Errorf("%s: format version %d is newer than this crdkit, which reads %d: upgrade crdkit", path, l.Version, lockFormat)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, fmt.Errorf("%s: %w", path, err)
	}
	if l.Sources == nil {
		l.Sources = map[string]pin{}
	}
	for _, pinned := range l.Sources {
		for file := range pinned.Files {
			if !vendoredPath.MatchString(file) {
				return l, fmt.Errorf("%s: %q is not the path of a vendored CRD", path, file)
			}
		}
	}
	return l, nil
}

func (l lock) write(path string) error {
	text := bytes.NewBufferString("# Written by crdkit vendor. Commit it, and do not edit it.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(l), encoder.Close()); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o644, text)
}

// owner is the source that a file belongs to, or "".
func (l lock) owner(file string) string {
	for name, pinned := range l.Sources {
		if _, ok := pinned.Files[file]; ok {
			return name
		}
	}
	return ""
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
