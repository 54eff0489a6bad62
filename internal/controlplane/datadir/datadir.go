// Package datadir is the folder of a durable server.
//
// Format 1 holds:
//
//	format     the format's number
//	lock       held while a server runs
//	keys.json  the certificate authority, the administrator's pair and the key that signs tokens
//	address    where the server listened last
//	etcd/      etcd's data
//
// A first start makes them in the order format, etcd/, keys.json, address, and
// serves only then. Until keys.json exists, an etcd/ without data counts as absent.
package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"

	"github.com/crdkit/crdkit/internal/system/atomicfile"
)

// Format is the newest layout that this release reads, and the one it writes.
const Format = 1

// Folder is an open data folder, which no other server can open.
type Folder struct {
	path string
	lock *fileutil.LockedFile
}

// Open locks a data folder, and initializes it if it is absent or empty.
func Open(path string) (*Folder, error) {
	f := &Folder{path: path}
	if err := f.open(); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", path, err)
	}
	return f, nil
}

func (f *Folder) open() (err error) {
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	// Before the lock, so that a folder that is refused is left as it was.
	if err := f.checkFormat(); err != nil {
		return err
	}
	f.lock, err = fileutil.TryLockFile(f.Path("lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return errors.New("another server is using it: stop that server, or choose another folder")
	} else if err != nil {
		return err
	}
	if _, err = f.ReadOrCreate("format", fmt.Appendln(nil, Format)); err != nil {
		return errors.Join(err, f.Close())
	}
	if !f.Has("etcd") {
		syncFolder(filepath.Join(f.path, "..")) // the folder itself may be new
	}
	return nil
}

func (f *Folder) checkFormat() error {
	text, err := os.ReadFile(f.Path("format"))
	if errors.Is(err, fs.ErrNotExist) {
		entries, err := os.ReadDir(f.path)
		// A volume's root has lost+found, and a first start that was killed leaves the others.
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			return e.Name() != "lost+found" && e.Name() != "lock" && !strings.HasPrefix(e.Name(), ".")
		}) {
			return errors.New("it is not empty, and is not a crdkit data folder: choose a new or empty folder")
		}
		return err
	} else if err != nil {
		return err
	}
	switch format, err := strconv.Atoi(strings.TrimSpace(string(text))); {
	case err != nil || format < 1:
		return fmt.Errorf("its format file holds %.20q, which is not a version number", text)
	case format > Format:
		return fmt.Errorf("its format version is %d, which is newer than this crdkit reads (%d): upgrade crdkit", format, Format)
	}
	return nil
}

// Path returns the path of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.path, name) }

// ReadOrCreate returns a file's content, which is initial if the file did not exist.
func (f *Folder) ReadOrCreate(name string, initial []byte) ([]byte, error) {
	content, err := os.ReadFile(f.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return initial, f.Write(name, initial)
	}
	return content, err
}

// Write replaces a file in one step, with mode 0600.
func (f *Folder) Write(name string, content []byte) error {
	if err := atomicfile.Write(f.Path(name), 0o600, bytes.NewReader(content)); err != nil {
		return err
	}
	syncFolder(f.path)
	return nil
}

// Has reports whether a name exists in the folder.
func (f *Folder) Has(name string) bool {
	_, err := os.Lstat(f.Path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// syncFolder makes a folder's entries survive a power cut, on the systems that can.
func syncFolder(path string) {
	if folder, err := fileutil.OpenDir(path); err == nil {
		_ = fileutil.Fsync(folder)
		_ = folder.Close()
	}
}

// Close unlocks the folder.
func (f *Folder) Close() error { return f.lock.Close() }
