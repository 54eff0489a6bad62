package backup

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/system/tempdir"
)

// input is a backup that can be read several times. A plain file stays open, so that a
// newer backup cannot take its place midway. A pipe is copied to a temporary file.
type input struct {
	name string
	file *os.File
	// temporary holds the copy of a pipe.
	temporary *tempdir.Dir
}

// openInput takes "-" for stdin.
func openInput(ctx context.Context, path string, stdin io.Reader) (*input, error) {
	if path == "-" {
		return copyStream(ctx, "standard input", func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil })
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return copyStream(ctx, path, func() (io.ReadCloser, error) { return os.Open(path) })
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &input{name: path, file: file}, nil
}

func copyStream(ctx context.Context, name string, open func() (io.ReadCloser, error)) (_ *input, err error) {
	// Opening or reading a pipe can block for ever, so a goroutine does both, and
	// cancellation does not wait for it.
	stream, into := io.Pipe()
	defer func() { _ = stream.Close() }()
	defer context.AfterFunc(ctx, func() { into.CloseWithError(ctx.Err()) })()
	go func() {
		source, err := open()
		if err == nil {
			_, err = io.Copy(into, source)
			_ = source.Close()
		}
		into.CloseWithError(err)
	}()

	// The first line is checked first, so that an endless stream of something else does not fill the disk.
	text := bufio.NewReader(decodeBOM(stream))
	if err := checkFormat(name, text); err != nil {
		return nil, err
	}
	in := &input{name: name}
	if in.temporary, err = tempdir.New(); err != nil {
		return nil, err
	}
	if in.file, err = os.OpenFile(filepath.Join(in.temporary.Path, "backup.yaml"), os.O_RDWR|os.O_CREATE, 0o600); err == nil {
		_, err = io.Copy(in.file, text)
	}
	if err != nil {
		in.close()
		return nil, fmt.Errorf("copying %s to a temporary file: %w", name, err)
	}
	return in, nil
}

// fromStart returns a new reader of the whole text.
func (in *input) fromStart() *bufio.Reader {
	return bufio.NewReader(decodeBOM(io.NewSectionReader(in.file, 0, math.MaxInt64)))
}

func (in *input) close() {
	_ = in.file.Close()
	if in.temporary != nil {
		_ = in.temporary.Remove() // if this fails, the next run removes it
	}
}
