package files

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Tree is a Source that is put together file by file, from contents and from the files of another Source.
type Tree struct {
	base    Source
	files   map[string]member
	folders map[string]map[string]bool
}

type member struct {
	content []byte
	// from names the base's file, if there is no content.
	from string
}

// NewTree returns an empty Tree, whose links lead into base.
func NewTree(base Source) *Tree {
	return &Tree{base: base, files: map[string]member{}, folders: map[string]map[string]bool{}}
}

// Add adds a file with its content.
func (t *Tree) Add(name string, content []byte) { t.add(name, member{content: content}) }

// Link adds a file that is the base's file from.
func (t *Tree) Link(name, from string) { t.add(name, member{from: from}) }

// AddFolder adds a folder, which may stay empty.
func (t *Tree) AddFolder(name string) {
	if t.folders[name] == nil {
		t.folders[name] = map[string]bool{}
		t.enter(name)
	}
}

func (t *Tree) add(name string, m member) {
	t.files[name] = m
	t.enter(name)
}

func (t *Tree) enter(name string) {
	if parent := filepath.Dir(name); parent != name {
		t.AddFolder(parent)
		t.folders[parent][filepath.Base(name)] = true
	}
}

// Original is the name that a file of source has in the workspace: for a Tree's link, its target.
func Original(source Source, name string) string {
	if r, ok := source.(replaced); ok {
		source = r.Source
	}
	if t, ok := source.(*Tree); ok && t.files[name].from != "" {
		return Original(t.base, t.files[name].from)
	}
	return name
}

// Open implements Source.
func (t *Tree) Open(name string) (io.ReadCloser, error) {
	switch m, ok := t.files[filepath.Clean(name)]; {
	case !ok:
		return nil, notExist(name)
	case m.from != "":
		return t.base.Open(m.from)
	default:
		return io.NopCloser(bytes.NewReader(m.content)), nil
	}
}

// Stat implements Source.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	name = filepath.Clean(name)
	switch m, ok := t.files[name]; {
	case m.from != "":
		return t.base.Stat(m.from)
	case !ok && t.folders[name] == nil:
		return nil, notExist(name)
	}
	return t.info(name), nil
}

// ReadDir implements Source. Its entries have no sizes for links.
func (t *Tree) ReadDir(name string) (entries []fs.DirEntry, err error) {
	children := t.folders[filepath.Clean(name)]
	if children == nil {
		return nil, notExist(name)
	}
	for _, child := range slices.Sorted(maps.Keys(children)) {
		entries = append(entries, fs.FileInfoToDirEntry(t.info(filepath.Join(name, child))))
	}
	return entries, nil
}

// Resolve implements Source.
func (t *Tree) Resolve(name string) (string, error) {
	name = filepath.Clean(name)
	if _, ok := t.files[name]; !ok && t.folders[name] == nil {
		return "", notExist(name)
	}
	return name, nil
}

// WorkingFolder implements Source.
func (t *Tree) WorkingFolder() (string, error) { return Top(), nil }

func notExist(name string) error { return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist} }

func (t *Tree) info(name string) info {
	if m, ok := t.files[name]; ok {
		return info{filepath.Base(name), int64(len(m.content)), 0o444}
	}
	return info{filepath.Base(name), 0, fs.ModeDir | 0o555}
}

type info struct {
	name string
	size int64
	mode fs.FileMode
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }

// Overlay returns base with other contents for some files, which need not exist in it.
func Overlay(base Source, contents map[string][]byte) Source {
	if len(contents) == 0 {
		return base
	}
	o := overlay{base, NewTree(nil)}
	for name, content := range contents {
		o.top.Add(Real(base, name), content)
	}
	return o
}

type overlay struct {
	Source
	top *Tree
}

// pick returns the layer that has a file, and its name there.
func (o overlay) pick(name string) (Source, string) {
	real := Real(o.Source, name)
	if _, ok := o.top.files[real]; ok || o.top.folders[real] != nil && !Exists(o.Source, name) {
		return o.top, real
	}
	return o.Source, name
}

func (o overlay) Open(name string) (io.ReadCloser, error) {
	layer, name := o.pick(name)
	return layer.Open(name)
}

func (o overlay) Stat(name string) (fs.FileInfo, error) {
	layer, name := o.pick(name)
	return layer.Stat(name)
}

func (o overlay) Resolve(name string) (string, error) {
	layer, name := o.pick(name)
	return layer.Resolve(name)
}

func (o overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := o.Source.ReadDir(name)
	added, _ := o.top.ReadDir(Real(o.Source, name))
	if len(added) == 0 {
		return entries, err
	}
	entries = append(entries, added...)
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}

// OnDisk reports whether a source's names are those of the disk, so that another program can use them.
func OnDisk(source Source) bool {
	switch s := source.(type) {
	case overlay:
		return OnDisk(s.Source)
	case inFolder:
		return OnDisk(s.Source)
	case disk, *cachedDisk:
		return true
	}
	return false
}
