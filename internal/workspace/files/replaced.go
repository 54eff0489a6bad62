package files

import (
	"io"
	"io/fs"
	"path/filepath"
)

// Replaced returns base, except that what is beneath folder is read from the folder with, on the disk. Both paths must be real.
func Replaced(base Source, folder, with string) Source { return replaced{base, folder, with} }

// WithDisk returns base, with one folder of the disk in its place.
func WithDisk(base Source, folder string) Source {
	if OnDisk(base) {
		return base
	}
	return Replaced(base, folder, folder)
}

type replaced struct {
	Source
	folder, with string
}

func (r replaced) pick(name string) (Source, string) {
	if moved, ok := move(name, r.folder, r.with); ok {
		return Disk, moved
	}
	return r.Source, name
}

// move reports whether a name is within a folder, and what it would be called in another.
func move(name, from, to string) (string, bool) {
	if relative, err := filepath.Rel(from, name); err == nil && filepath.IsLocal(relative) {
		return filepath.Join(to, relative), true
	}
	return name, false
}

func (r replaced) Open(name string) (io.ReadCloser, error) {
	source, name := r.pick(name)
	return source.Open(name)
}

func (r replaced) Stat(name string) (fs.FileInfo, error) {
	source, name := r.pick(name)
	return source.Stat(name)
}

func (r replaced) ReadDir(name string) ([]fs.DirEntry, error) {
	source, name := r.pick(name)
	return source.ReadDir(name)
}

func (r replaced) Resolve(name string) (string, error) {
	source, name := r.pick(name)
	resolved, err := source.Resolve(name)
	resolved, _ = move(resolved, r.with, r.folder)
	return resolved, err
}
