package crdsource

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func readLocal(ctx context.Context, path string, patterns []string) (files []File, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	switch {
	case info.IsDir():
		files, err = readFolder(ctx, path, patterns)
	case info.Mode().IsRegular():
		var content []byte
		if content, err = readFile(path, new(memoryBudget)); err == nil {
			files, err = filesOf(ctx, File{Name: filepath.Base(path), Content: content}, patterns)
		}
	default:
		return nil, fmt.Errorf("%s is neither a file nor a folder", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return files, nil
}

func readFolder(ctx context.Context, folder string, patterns []string) (files []File, err error) {
	var names []string
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type().IsRegular():
			names = append(names, name)
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	if names, err = pick(names, patterns, ""); err != nil {
		return nil, err
	}
	var memory memoryBudget
	for _, name := range names {
		content, err := readFile(filepath.Join(folder, name), &memory)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: name, Content: content})
	}
	return files, nil
}

func readFile(path string, memory *memoryBudget) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return memory.read(file)
}
