package crdsource

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// entry is a member of an archive. open works only during the visit.
type entry struct {
	name   string
	size   uint64
	isFile bool
	open   func() (io.ReadCloser, error)
}

type walker func(archive []byte, visit func(entry) error) error

// walkerFor returns nil for a name that is not an archive's.
func walkerFor(name string) walker {
	switch name = strings.ToLower(name); {
	case strings.HasSuffix(name, ".tar.gz"), strings.HasSuffix(name, ".tgz"):
		return walkTar
	case strings.HasSuffix(name, ".zip"):
		return walkZip
	}
	return nil
}

func isArchiveURL(address string) bool {
	u, err := parseURL(address)
	return err == nil && walkerFor(u.Path) != nil
}

// filesOf returns the wanted files of an archive, or any other file as it is.
func filesOf(ctx context.Context, file File, patterns []string) ([]File, error) {
	walk := walkerFor(file.Name)
	if walk == nil {
		if len(patterns) > 0 {
			return nil, errors.New("path has nothing to pick from a single file")
		}
		return []File{file}, nil
	}
	// The top folder is known only at the end. A second pass costs less than
	// holding every file until then.
	names, err := listArchive(ctx, walk, file.Content)
	if err != nil {
		return nil, err
	}
	top := topFolder(names)
	if names, err = pick(names, patterns, top); err != nil {
		return nil, err
	}
	files := make([]File, len(names))
	var memory memoryBudget
	err = walk(file.Content, func(e entry) error {
		i, wanted := slices.BinarySearch(names, path.Clean(e.name))
		if !wanted || !e.isFile {
			return context.Cause(ctx)
		}
		if files[i].Name != "" {
			return fmt.Errorf("the archive holds %q twice", e.name)
		}
		files[i].Name = strings.TrimPrefix(names[i], top)
		if files[i].Content, err = e.read(&memory); err != nil {
			return fmt.Errorf("%q: %w", e.name, err)
		}
		return nil
	})
	return files, err
}

func (e entry) read(memory *memoryBudget) ([]byte, error) {
	if e.size > maxBytes {
		return nil, errTooLarge
	}
	reader, err := e.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return memory.read(reader)
}

// listArchive returns the names of the regular files, and enforces the limits.
func listArchive(ctx context.Context, walk walker, archive []byte) (names []string, err error) {
	var count, size uint64
	err = walk(archive, func(e entry) error {
		count++
		switch {
		case count > maxEntries:
			return errTooManyEntries
		case e.size > maxUnpackedBytes-size:
			return errUnpacksTooLarge
		case leadsOutside(e.name):
			return fmt.Errorf("the entry %q leads outside the archive", e.name)
		case e.isFile && !strings.HasPrefix(path.Base(e.name), "._"):
			names = append(names, path.Clean(e.name))
		}
		size += e.size
		return context.Cause(ctx)
	})
	return names, err
}

// topFolder is the folder, with its slash, that holds every name, or else empty.
func topFolder(names []string) (top string) {
	for _, name := range names {
		first, _, isInside := strings.Cut(name, "/")
		if !isInside || top != "" && top != first+"/" {
			return ""
		}
		top = first + "/"
	}
	return top
}

func walkTar(archive []byte, visit func(entry) error) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return fmt.Errorf("reading the archive: %w", err)
	}
	stream := &limitedReader{unzipped, maxUnpackedBytes, errUnpacksTooLarge}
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
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue // GNU tar gives it an absolute name
		}
		if err := visit(entry{header.Name, uint64(header.Size), header.Typeflag == tar.TypeReg, open}); err != nil {
			return err
		}
	}
}

func walkZip(archive []byte, visit func(entry) error) error {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return fmt.Errorf("reading the archive: %w", err)
	}
	for _, file := range reader.File {
		// Some Windows tools write backslashes.
		name := strings.ReplaceAll(file.Name, `\`, "/")
		if err := visit(entry{name, file.UncompressedSize64, file.Mode().IsRegular(), file.Open}); err != nil {
			return err
		}
	}
	return nil
}
