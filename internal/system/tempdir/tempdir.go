// Package tempdir makes temporary folders and files that do not pile up when a
// process is killed. Each is locked while it is in use, and the system drops the
// lock with the process, so a later run can tell which ones to remove.
package tempdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// A temporary folder holds a lock file and, beside it, the caller's folder.
const (
	folderPrefix = "crdkit-tmp-"
	lockName     = "lock"
	contentName  = "files"
)

var folderName = lazyregexp.New(`^` + folderPrefix + `\d+$`)

// Dir is a temporary folder that only its owner can enter.
type Dir struct {
	// Path is absolute. The folder starts empty.
	Path string
	lock *os.File
}

// New makes a folder in the system's temporary folder, after removing those
// that this user's killed runs left there. The caller must call Remove.
func New() (*Dir, error) { return NewIn(os.TempDir()) }

// NewIn is New in another folder, which must exist.
func NewIn(parent string) (*Dir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	for _, folder := range ownEntries(parent, folderName(), fs.ModeDir) {
		if d, err := openDir(folder); err == nil {
			if claim(d.lock) == nil {
				_ = d.Remove() // the next run tries again
			} else {
				_ = d.lock.Close()
			}
		}
	}
	for range attempts {
		if d, err := create(parent); !errors.Is(err, errTaken) {
			return d, err
		}
	}
	return nil, fmt.Errorf("making a temporary folder in %s: %w", parent, errTaken)
}

// create fails with errTaken if another run mistook the folder for an abandoned
// one before it was locked.
func create(parent string) (*Dir, error) {
	folder, err := os.MkdirTemp(parent, folderPrefix)
	if err != nil {
		return nil, err
	}
	d, err := openDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errTaken
	} else if err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	if errors.Is(claim(d.lock), errTaken) {
		return nil, errors.Join(errTaken, d.lock.Close())
	}
	if err := os.Mkdir(d.Path, 0o700); err != nil {
		return nil, errors.Join(err, d.Remove())
	}
	return d, nil
}

func openDir(folder string) (*Dir, error) {
	lock, err := os.OpenFile(filepath.Join(folder, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &Dir{Path: filepath.Join(folder, contentName), lock: lock}, nil
}

// Remove deletes the folder with all that is in it. A second call does nothing.
func (d *Dir) Remove() error {
	if d.lock == nil {
		return nil
	}
	lock := d.lock
	d.lock = nil
	if err := os.RemoveAll(d.Path); err != nil {
		return errors.Join(err, lock.Close())
	}
	err := Release(lock, os.Remove)
	// If this fails, another run has put its lock there, and will remove the folder.
	_ = os.Remove(filepath.Dir(d.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
