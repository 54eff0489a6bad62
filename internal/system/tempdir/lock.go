package tempdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

// attempts bounds the retries after another run has removed an entry in the
// moment between its creation and its lock.
const attempts = 100

var errTaken = errors.New("another run has taken it")

// claim locks a file until it is closed. An error other than errTaken means that
// the file system has no locks: the file can be used, but no run can tell that
// it is abandoned.
func claim(file *os.File) error {
	if err := tryLock(file); err != nil {
		return err
	}
	// Whoever held the lock before may have removed the file.
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Lstat(file.Name()); err != nil || !os.SameFile(opened, named) {
		return errTaken
	}
	return nil
}

// Release closes a temporary file, and calls dispose to rename or remove it.
// The lock lasts until then, except on Windows, where an open file cannot move.
func Release(file *os.File, dispose func(path string) error) error {
	if runtime.GOOS == "windows" {
		if err := file.Close(); err != nil {
			return err
		}
		return dispose(file.Name())
	}
	return errors.Join(dispose(file.Name()), file.Close())
}

// ownEntries lists the paths in a folder that have a name and a type, and belong to this user.
func ownEntries(folder string, name *regexp.Regexp, fileType fs.FileMode) (paths []string) {
	entries, _ := os.ReadDir(folder) // a folder may be writable but not readable
	for _, entry := range entries {
		if entry.Type() != fileType || !name.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().Type() == fileType && isOwn(info) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}
