// Package atomicfile replaces plain files in one step. It follows symbolic links,
// and writes to a FIFO or a device as it is.
package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/crdkit/crdkit/internal/system/tempdir"
)

// Write replaces the file's content and mode, or leaves the file unchanged.
// A stream (see IsStream) is written to directly, and keeps its mode.
func Write(path string, mode fs.FileMode, content io.Reader) error {
	return WriteContext(context.Background(), path, mode, content)
}

// WriteContext is Write, but stops waiting for a stream's reader when ctx ends.
func WriteContext(ctx context.Context, path string, mode fs.FileMode, content io.Reader) error {
	target, err := resolve(path)
	if err != nil {
		return err
	}
	if target.isStream {
		return target.stream(ctx, content)
	}
	tempdir.RemoveAbandonedFiles(filepath.Dir(target.path))
	staged, err := stage(target.path, 0o600, content)
	if err != nil {
		return err
	}
	if err := errors.Join(staged.file.Chmod(mode), staged.file.Sync()); err != nil {
		staged.Discard()
		return err
	}
	return staged.Commit()
}

// IsStream says whether path leads to a FIFO, a device or an open descriptor such
// as /dev/stdout. What is written to those cannot be read back.
func IsStream(path string) bool {
	target, err := resolve(path)
	return err == nil && target.isStream
}

// Remove undoes Write: it deletes the plain file that path leads to. Links and streams stay.
func Remove(path string) error {
	target, err := resolve(path)
	if err != nil || target.isStream {
		return err
	}
	return os.Remove(target.path)
}

// Staged is a file's next content, in a temporary file beside it.
type Staged struct {
	// file is nil once there is nothing left to do.
	file *os.File
	path string
}

func stage(path string, mode fs.FileMode, content io.Reader) (*Staged, error) {
	file, err := tempdir.NewFile(filepath.Dir(path), mode)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		// The temporary name would mean nothing to the user.
		return nil, fmt.Errorf("cannot write %s: %w", path, failure.Err)
	} else if err != nil {
		return nil, err
	}
	staged := &Staged{file, path}
	if _, err := io.Copy(file, content); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

// Commit puts the content in place.
func (s *Staged) Commit() error {
	return s.release(func(temporary string) error { return atomic.ReplaceFile(temporary, s.path) })
}

// Discard drops the content, unless it has been committed.
func (s *Staged) Discard() { _ = s.release(os.Remove) }

func (s *Staged) release(dispose func(temporary string) error) error {
	file := s.file
	if file == nil {
		return nil
	}
	s.file = nil
	err := tempdir.Release(file, dispose)
	if err != nil {
		_ = os.Remove(file.Name()) // if this fails, the next write in this folder removes it
	}
	return err
}
