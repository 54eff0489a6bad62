package check

import (
	"context"
	"io/fs"
	"maps"
	"sync"

	"github.com/crdkit/crdkit/internal/workspace/files"
)

// Checker checks the same files again and again, as an editor or a watcher does. Its
// reports are those of [Run], but after a change it renders and judges only what the change touched.
// The zero value reads the disk. Its methods are safe for concurrent use; its fields
// must not change while one of them runs.
type Checker struct {
	// FS holds the files, and relative paths start at its top. Nil means the disk and the working folder.
	FS fs.FS
	// Options are those of each check. [LoadOptions] gives a project's.
	Options Options

	unsavedMutex sync.Mutex
	unsaved      map[string][]byte

	cacheMutex sync.Mutex
	cache      *cache
}

// SetUnsaved makes content stand in for a file, which need not exist. Nil content goes back to the file.
func (c *Checker) SetUnsaved(path string, content []byte) {
	c.unsavedMutex.Lock()
	defer c.unsavedMutex.Unlock()
	if c.unsaved == nil {
		c.unsaved = map[string][]byte{}
	}
	if path = files.Real(files.FromFS(c.FS), path); content == nil {
		delete(c.unsaved, path)
	} else {
		c.unsaved[path] = append([]byte{}, content...)
	}
}

// Check judges the manifests in paths, as they are now. Checks run one at a time.
// One that is cancelled leaves the work that it has finished to the next.
func (c *Checker) Check(ctx context.Context, paths ...string) (*Report, error) {
	c.cacheMutex.Lock()
	defer c.cacheMutex.Unlock()
	if err := ctx.Err(); err != nil { // it may have waited for another
		return nil, err
	}
	if options := optionsKey(c.Options); c.cache == nil || c.cache.options != options {
		c.cache = &cache{options: options}
	}
	c.unsavedMutex.Lock()
	unsaved := maps.Clone(c.unsaved)
	c.unsavedMutex.Unlock()
	source := files.Overlay(files.Cached(files.FromFS(c.FS)), unsaved)

	sweep := c.cache.results.SweepIncomplete
	defer func() { sweep() }() // also after a panic, which the caller may outlive
	result, err := (&run{options: c.Options, files: source, cache: c.cache}).report(ctx, paths)
	if err == nil {
		sweep = c.cache.results.Sweep
	}
	return result, err
}
