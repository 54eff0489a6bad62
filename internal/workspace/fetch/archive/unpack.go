package archive

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
)

// Unpack writes a tar, which may be gzipped, into an empty folder. It leaves out
// devices, and symbolic links that do not lead to something in the folder.
func Unpack(ctx context.Context, archive io.Reader, folder string) (err error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	// Links are made last, so that nothing is written through one.
	links := map[string]string{}
	err = WalkTar(archive, func(e Entry) error {
		name := path.Clean(e.Name)
		if err := errors.Join(context.Cause(ctx), root.MkdirAll(path.Dir(name), 0o755)); err != nil {
			return err
		}
		switch {
		case e.IsFolder:
			return root.MkdirAll(name, 0o755)
		case e.IsFile:
			return writeFile(root, name, e)
		case e.HardLink != "":
			return root.Link(e.HardLink, name)
		case e.Symlink != "":
			links[name] = filepath.FromSlash(e.Symlink)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return makeLinks(root, links)
}

func writeFile(root *os.Root, name string, e Entry) error {
	content, err := e.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// makeLinks judges links once all are there, since one can change where another leads.
func makeLinks(root *os.Root, links map[string]string) error {
	for name, target := range links {
		if err := root.Symlink(target, name); err != nil && runtime.GOOS == "windows" {
			delete(links, name) // few users there may make links, and few links matter
		} else if err != nil {
			return err
		}
	}
	for name := range links {
		if _, err := root.Stat(name); err != nil {
			if err := root.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}
