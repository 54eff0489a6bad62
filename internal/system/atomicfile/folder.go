package atomicfile

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/system/tempdir"
)

// Folder writes many generated files, and follows no link that leads out of it.
// Unlike Write, it respects the umask and does not fsync.
type Folder struct {
	root *os.Root
	// cleaned holds the folders that have been cleared of abandoned temporary files.
	cleaned map[string]bool
}

// OpenFolder makes the folder if it is absent.
func OpenFolder(path string) (*Folder, error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return &Folder{root, map[string]bool{}}, nil
}

// Root gives other access to the folder, until Close.
func (f *Folder) Root() *os.Root { return f.root }

// Close releases the folder.
func (f *Folder) Close() error { return f.root.Close() }

// Write replaces a file in one step, and makes the folders on the way.
func (f *Folder) Write(ctx context.Context, name string, content []byte) error {
	staged, err := f.Stage(ctx, name, content)
	if err != nil {
		return err
	}
	return staged.Commit()
}

// Stage is the part of Write that can fail on a full disk. The caller must
// call Commit or Discard. A stream is written to at once.
func (f *Folder) Stage(ctx context.Context, name string, content []byte) (*Staged, error) {
	if err := f.root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, err
	}
	// This fails for a link that leads out, whether or not its target exists.
	if _, err := f.root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	target, err := resolve(f.root.Name() + string(filepath.Separator) + name)
	if err != nil {
		return nil, err
	}
	if target.isStream {
		return new(Staged), target.stream(ctx, bytes.NewReader(content))
	}
	if folder := filepath.Dir(target.path); !f.cleaned[folder] {
		f.cleaned[folder] = true
		tempdir.RemoveAbandonedFiles(folder)
	}
	return stage(target.path, 0o644, bytes.NewReader(content))
}
