package files

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// maxCachedBytes leaves out the files whose bytes cost more than opening them.
const maxCachedBytes = 256 << 10

// Cached returns source for one pass over its files. If it is the disk, the pass asks about each name once,
// however many apps share it. The next pass asks again, since a file may change and keep its size and times.
func Cached(source Source) Source {
	switch s := source.(type) {
	case inFolder:
		return inFolder{Cached(s.Source), s.folder}
	case disk:
		return &cachedDisk{working: sync.OnceValues(os.Getwd)}
	}
	return source
}

type cachedDisk struct {
	working func() (string, error)

	lstats, stats perName[fs.FileInfo]
	resolved      perName[string]
	folders       perName[[]fs.DirEntry]
	contents      perName[[]byte]
}

// perName holds the answers to one question.
type perName[T any] struct{ answers sync.Map }

func (p *perName[T]) get(name string, ask func(string) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	found, ok := p.answers.Load(name)
	if !ok {
		value, err := ask(name)
		found, _ = p.answers.LoadOrStore(name, answer{value, err})
	}
	return found.(answer).value, found.(answer).err
}

func (c *cachedDisk) WorkingFolder() (string, error) { return c.working() }

// isPlain is false for a symbolic link, and for whatever else Windows may resolve.
func (c *cachedDisk) isPlain(name string) (fs.FileInfo, bool) {
	info, err := c.lstats.get(name, os.Lstat)
	return info, err == nil && (info.Mode().IsRegular() || info.Mode().Type() == fs.ModeDir)
}

func (c *cachedDisk) Stat(name string) (fs.FileInfo, error) {
	if info, ok := c.isPlain(name); ok {
		return info, nil
	}
	return c.stats.get(name, os.Stat)
}

// Resolve builds on the answer for the folder, except on Windows, where resolving also corrects a name's case.
func (c *cachedDisk) Resolve(name string) (string, error) {
	return c.resolved.get(name, func(name string) (string, error) {
		parent := filepath.Dir(name)
		if _, ok := c.isPlain(name); !ok || parent == name || name != filepath.Clean(name) || name[0] != '/' {
			return Disk.Resolve(name)
		}
		folder, err := c.Resolve(parent)
		if err != nil {
			return "", err
		}
		return filepath.Join(folder, filepath.Base(name)), nil
	})
}

func (c *cachedDisk) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := c.folders.get(name, os.ReadDir)
	return slices.Clone(entries), err
}

func (c *cachedDisk) Open(name string) (io.ReadCloser, error) {
	// What /proc makes up has no size, and may have no end.
	info, err := c.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxCachedBytes {
		return Disk.Open(name)
	}
	content, err := c.contents.get(name, os.ReadFile)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(content)), nil
}
