package crdsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/fetch/archive"
)

type walker func(content []byte, visit func(archive.Entry) error) error

// walkerFor returns nil for a name that is not an archive's.
func walkerFor(name string) walker {
	switch name = strings.ToLower(name); {
	case strings.HasSuffix(name, ".tar.gz"), strings.HasSuffix(name, ".tgz"):
		return walkTar
	case strings.HasSuffix(name, ".zip"):
		return archive.WalkZip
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
			return nil, errors.New("path does not apply to a single file: remove it")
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
	err = walk(file.Content, func(e archive.Entry) error {
		i, wanted := slices.BinarySearch(names, path.Clean(e.Name))
		if !wanted || !e.IsFile {
			return context.Cause(ctx)
		}
		if files[i].Name != "" {
			return fmt.Errorf("the archive holds %q twice", e.Name)
		}
		files[i].Name = strings.TrimPrefix(names[i], top)
		if files[i].Content, err = readEntry(e, &memory); err != nil {
			return fmt.Errorf("%q: %w", e.Name, err)
		}
		return nil
	})
	return files, err
}

func readEntry(e archive.Entry, memory *memoryBudget) ([]byte, error) {
	if e.Size > maxBytes {
		return nil, errTooLarge
	}
	reader, err := e.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return memory.read(reader)
}

// listArchive returns the names of the regular files.
func listArchive(ctx context.Context, walk walker, content []byte) (names []string, err error) {
	err = walk(content, func(e archive.Entry) error {
		if e.IsFile && !strings.HasPrefix(path.Base(e.Name), "._") {
			names = append(names, path.Clean(e.Name))
		}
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

func walkTar(content []byte, visit func(archive.Entry) error) error {
	return archive.WalkTar(bytes.NewReader(content), visit)
}
