package files

import (
	"errors"
	"io/fs"
)

// InFolder returns base with another working folder, which must be absolute.
func InFolder(base Source, folder string) Source { return inFolder{base, folder} }

type inFolder struct {
	Source
	folder string
}

func (f inFolder) WorkingFolder() (string, error) { return f.folder, nil }

// AsFS carries a source through a public API that takes an fs.FS. FromFS gives the source back, and nothing else can read it.
func AsFS(source Source) fs.FS { return carried{source} }

type carried struct{ source Source }

func (carried) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: errors.ErrUnsupported}
}
