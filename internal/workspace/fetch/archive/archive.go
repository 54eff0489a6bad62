// Package archive reads tar and zip archives that cannot be trusted, within limits.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// docs/limits.md states these.
const (
	// MaxBytes bounds all that an archive holds, wanted or not.
	MaxBytes   = 2 << 30
	MaxEntries = 200_000
)

// The errors for an archive that is past a limit.
var (
	ErrTooLarge       = fmt.Errorf("the archive unpacks to more than the limit of %d GiB", MaxBytes>>30)
	ErrTooManyEntries = fmt.Errorf("the archive has more than the limit of %d entries", MaxEntries)
)

// Entry is a member of an archive. Its Name does not lead outside.
type Entry struct {
	Name             string
	Size             uint64
	IsFile, IsFolder bool
	// Symlink and HardLink are the target, if the entry is such a link in a tar.
	Symlink, HardLink string
	// Open works only during the visit.
	Open func() (io.ReadCloser, error)
}

// LeadsOutside reports whether a path could escape its folder, on Unix or on Windows.
func LeadsOutside(name string) bool {
	name = strings.ReplaceAll(name, `\`, "/")
	return path.IsAbs(name) || strings.Index(name, ":") == 1 || slices.Contains(strings.Split(name, "/"), "..")
}

// limited puts the checks of one archive before visit.
func limited(visit func(Entry) error) func(Entry) error {
	var count, size uint64
	return func(e Entry) error {
		count++
		switch {
		case count > MaxEntries:
			return ErrTooManyEntries
		case e.Size > MaxBytes-size:
			return ErrTooLarge
		case LeadsOutside(e.Name):
			return fmt.Errorf("the entry %q leads outside the archive", e.Name)
		}
		size += e.Size
		return visit(e)
	}
}

// WalkTar visits the entries of a tar, which may be gzipped.
func WalkTar(archive io.Reader, visit func(Entry) error) (err error) {
	buffered := bufio.NewReader(archive)
	archive, visit = buffered, limited(visit)
	if magic, err := buffered.Peek(2); err != nil {
		return fmt.Errorf("reading the archive: %w", err)
	} else if string(magic) == "\x1f\x8b" {
		if archive, err = gzip.NewReader(buffered); err != nil {
			return fmt.Errorf("reading the archive: %w", err)
		}
	}
	stream := fetch.LimitReader(archive, MaxBytes, ErrTooLarge)
	reader := tar.NewReader(stream)
	open := func() (io.ReadCloser, error) { return io.NopCloser(reader), nil }
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			// gzip's checksum comes after tar's end.
			if _, err = io.Copy(io.Discard, stream); err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("reading the archive: %w", err)
		}
		e := Entry{Name: header.Name, Size: uint64(header.Size), IsFile: header.Typeflag == tar.TypeReg, IsFolder: header.Typeflag == tar.TypeDir, Open: open}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			continue // GNU tar gives it an absolute name
		case tar.TypeSymlink:
			e.Symlink = header.Linkname
		case tar.TypeLink:
			e.HardLink = header.Linkname
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}

// WalkZip visits the entries of a zip.
func WalkZip(archive []byte, visit func(Entry) error) error {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return fmt.Errorf("reading the archive: %w", err)
	}
	visit = limited(visit)
	for _, file := range reader.File {
		// Some Windows tools write backslashes.
		name := strings.ReplaceAll(file.Name, `\`, "/")
		if err := visit(Entry{Name: name, Size: file.UncompressedSize64, IsFile: file.Mode().IsRegular(), IsFolder: file.Mode().IsDir(), Open: file.Open}); err != nil {
			return err
		}
	}
	return nil
}
