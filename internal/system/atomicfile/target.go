package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// maxLinks is more than any system follows.
const maxLinks = 256

// descriptorFolder matches where /dev/stdout and its like lead, on macOS and on Linux.
var descriptorFolder = lazyregexp.New(`^(/dev|/proc/\d+(/task/\d+)?)/fd$`)

// target is what a path leads to.
type target struct {
	// path has no link in it, unless it is a stream's. The file may not exist yet.
	path     string
	isStream bool
}

func resolve(path string) (target, error) {
	// Stat comes first, so that a link that the kernel refuses to follow is refused here too.
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return target{}, err
	case info.IsDir():
		return target{}, fmt.Errorf("cannot write %s: it is a folder", path)
	case !info.Mode().IsRegular():
		return target{path, true}, nil
	}
	// filepath.EvalSymlinks alone fails on a link to a file that does not exist yet.
	next := path
	for range maxLinks {
		folder, name := filepath.Split(next)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return target{}, fmt.Errorf("cannot write %s: %w", path, err)
		}
		next = filepath.Join(folder, name)
		if descriptorFolder().MatchString(folder) {
			return target{next, true}, nil
		}
		link, err := os.Readlink(next)
		if err != nil {
			return target{path: next}, nil
		}
		if next = link; !filepath.IsAbs(link) {
			// Not joined: a ".." that follows another link must not be cleaned away.
			next = folder + string(filepath.Separator) + link
		}
	}
	return target{}, fmt.Errorf("cannot write %s: too many links", path)
}

// stream gives up when ctx ends, since opening or writing a FIFO that nobody
// reads cannot be interrupted.
func (t target) stream(ctx context.Context, content io.Reader) error {
	done := make(chan error, 1)
	go func() { done <- appendTo(t.path, content) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("writing to %s: %w", t.path, context.Cause(ctx))
	}
}

func appendTo(path string, content io.Reader) error {
	// Opened a second time, these would not share their file offset with our other output.
	for _, standard := range []*os.File{os.Stdout, os.Stderr} {
		if leadsTo(path, standard) {
			_, err := io.Copy(standard, content)
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// leadsTo says whether path leads to a file that is open, such as os.Stdout.
func leadsTo(path string, file *os.File) bool {
	named, namedErr := os.Stat(path)
	opened, openedErr := file.Stat()
	return namedErr == nil && openedErr == nil && os.SameFile(named, opened)
}
