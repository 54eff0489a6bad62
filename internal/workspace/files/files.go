// Package files is the one way to the user's files. The disk, an fs.FS, an editor's
// unsaved buffers and a Flux artifact all look the same through it.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// MaxBytes bounds a file or stream, which is held in memory while it is read.
const MaxBytes = 512 << 20

// Source is a read-only tree of files. Names are absolute paths, in the operating system's form.
type Source interface {
	Open(name string) (io.ReadCloser, error)
	// Stat follows symbolic links.
	Stat(name string) (fs.FileInfo, error)
	// ReadDir lists a folder in lexical order.
	ReadDir(name string) ([]fs.DirEntry, error)
	// Resolve returns a name with its symbolic links resolved.
	Resolve(name string) (string, error)
	// WorkingFolder is where relative paths start.
	WorkingFolder() (string, error)
}

// Disk is the operating system's files.
var Disk Source = disk{}

type disk struct{}

func (disk) Open(name string) (io.ReadCloser, error)    { return os.Open(name) }
func (disk) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (disk) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }
func (disk) Resolve(name string) (string, error)        { return filepath.EvalSymlinks(name) }
func (disk) WorkingFolder() (string, error)             { return os.Getwd() }

// OrDisk makes the disk the default.
func OrDisk(source Source) Source {
	if source == nil {
		return Disk
	}
	return source
}

// Abs makes a name absolute. It is not cleaned, since ".." after a symbolic link starts from the link's target.
func Abs(source Source, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	folder, _ := source.WorkingFolder() // without one, using the name fails
	return folder + string(filepath.Separator) + name
}

// Real is the one name by which a file is known: absolute, with links resolved as far as it exists.
func Real(source Source, name string) string {
	name = Abs(source, name)
	if resolved, err := source.Resolve(name); err == nil {
		return resolved
	}
	if name = filepath.Clean(name); name == filepath.Dir(name) {
		return name
	}
	return filepath.Join(Real(source, filepath.Dir(name)), filepath.Base(name))
}

// ErrUnsuitable is returned for a device or pipe, which could block, and for a file past MaxBytes.
var ErrUnsuitable = fmt.Errorf("not a regular file of at most %d MiB", MaxBytes>>20)

// Read returns the content of a regular file.
func Read(source Source, name string) ([]byte, error) {
	info, err := source.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxBytes {
		return nil, &fs.PathError{Op: "read", Path: name, Err: ErrUnsuitable}
	}
	return ReadHead(source, name, info.Size(), MaxBytes)
}

// ReadHead returns up to limit bytes of a file or pipe whose size is expected to be size.
func ReadHead(source Source, name string, size, limit int64) ([]byte, error) {
	file, err := source.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	buffer := bytes.NewBuffer(make([]byte, 0, min(size, limit)+bytes.MinRead))
	_, err = buffer.ReadFrom(io.LimitReader(file, limit))
	return buffer.Bytes(), err
}

// Exists reports whether there is a file or folder of that name.
func Exists(source Source, name string) bool {
	_, err := source.Stat(name)
	return err == nil
}

// IsFolder reports whether name is a folder.
func IsFolder(source Source, name string) bool {
	info, err := source.Stat(name)
	return err == nil && info.IsDir()
}

// Walk visits all that is beneath a folder, in lexical order. It enters a folder if visit
// returns true, follows no symbolic link, and skips folders that cannot be read.
func Walk(source Source, folder string, visit func(name string, entry fs.DirEntry) bool) {
	entries, _ := source.ReadDir(folder)
	for _, entry := range entries {
		if name := filepath.Join(folder, entry.Name()); visit(name, entry) && entry.IsDir() {
			Walk(source, name, visit)
		}
	}
}

// Within reports whether name is a folder or lies beneath it.
func Within(folder, name string) bool {
	relative, err := filepath.Rel(folder, name)
	return err == nil && filepath.IsLocal(relative)
}

// Cause is an error without the system call and the resolved path, which mean nothing to the user.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
