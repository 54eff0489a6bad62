package files

import (
	"io"
	"io/fs"
	"path/filepath"
)

// Top is the folder at which a source that is not the disk begins.
func Top() string {
	top, _ := filepath.Abs(string(filepath.Separator)) // only Windows adds to it
	return top
}

// FromFS returns a Source whose top folder, which is also its working folder, is that of fsys. Nil is the disk.
func FromFS(fsys fs.FS) Source {
	if fsys == nil {
		return Disk
	}
	if c, ok := fsys.(carried); ok {
		return c.source
	}
	return mounted{fsys, Top()}
}

type mounted struct {
	fsys fs.FS
	top  string
}

func (m mounted) inside(name string) string {
	relative, _ := filepath.Rel(m.top, name) // on failure it is empty, which no fs.FS accepts
	return filepath.ToSlash(relative)
}

func (m mounted) Open(name string) (io.ReadCloser, error) { return m.fsys.Open(m.inside(name)) }
func (m mounted) Stat(name string) (fs.FileInfo, error)   { return fs.Stat(m.fsys, m.inside(name)) }
func (m mounted) WorkingFolder() (string, error)          { return m.top, nil }

func (m mounted) ReadDir(name string) ([]fs.DirEntry, error) {
	return fs.ReadDir(m.fsys, m.inside(name))
}

// maxLinks is Linux's limit on the symbolic links in one path.
const maxLinks = 40

func (m mounted) Resolve(name string) (string, error) {
	links := maxLinks
	return m.resolve(filepath.Clean(name), &links)
}

func (m mounted) resolve(name string, links *int) (string, error) {
	if name == filepath.Dir(name) {
		return name, nil
	}
	folder, err := m.resolve(filepath.Dir(name), links)
	if err != nil {
		return "", err
	}
	name = filepath.Join(folder, filepath.Base(name))
	info, err := fs.Lstat(m.fsys, m.inside(name))
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return name, err
	}
	target, err := fs.ReadLink(m.fsys, m.inside(name))
	if *links--; err != nil || *links < 0 || filepath.IsAbs(target) {
		return "", &fs.PathError{Op: "resolve", Path: name, Err: fs.ErrNotExist}
	}
	return m.resolve(filepath.Join(folder, target), links)
}
