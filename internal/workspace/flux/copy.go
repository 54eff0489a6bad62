package flux

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdkit/crdkit/internal/workspace/files"
)

// This file follows the builder of source-watcher, which is an internal package there.

type copyOperation struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude"`
	Strategy string   `json:"strategy"`
}

// staging is an artifact that is being put together. Its files are links into the sources.
type staging struct {
	*files.Tree
	top string
}

var errNothingToCopy = errors.New("nothing to copy")

const globCharacters = "*?[]"

// copy copies what matches a pattern, much as cp -r would.
func (s staging) copy(op copyOperation, from *Artifact, pattern string) error {
	to, ok := strings.CutPrefix(op.To, "@artifact/")
	if !ok || !filepath.IsLocal(path.Clean(to)) {
		return fmt.Errorf("the destination %s is not beneath @artifact/", op.To)
	}
	if i := slices.IndexFunc(op.Exclude, func(p string) bool { return !doublestar.ValidatePattern(p) }); i >= 0 {
		return fmt.Errorf("the exclude pattern %q is malformed", op.Exclude[i])
	}
	if op.Strategy == "Extract" {
		return errors.ErrUnsupported
	}
	source := globFS{from}
	if !strings.ContainsAny(pattern, globCharacters) {
		name := path.Clean(pattern)
		switch info, err := source.Stat(name); {
		case err != nil:
			return fmt.Errorf("%w: %s has no %s", errNothingToCopy, from.ref, name)
		case info.IsDir():
			return s.put(op, source, name, path.Join(to, path.Base(name)), name)
		case op.excludes(name, "."):
			return nil
		case strings.HasSuffix(op.To, "/") || files.IsFolder(s, filepath.Join(s.top, to)):
			to = path.Join(to, path.Base(name))
		}
		return s.put(op, source, name, to, ".")
	}
	// In this kind of pattern ** matches one level. A folder that matches is copied whole.
	matches, err := fs.Glob(source, pattern)
	if err != nil {
		return fmt.Errorf("the pattern %q is malformed", pattern)
	}
	base := fixedPart(pattern)
	if matches = slices.DeleteFunc(matches, func(name string) bool { return op.excludes(name, base) }); len(matches) == 0 {
		return fmt.Errorf("%w: in %s, %s matches no file that is not excluded", errNothingToCopy, from.ref, pattern)
	}
	for _, name := range matches {
		target := name
		if prefix, ok := strings.CutSuffix(pattern, "/**"); ok {
			target = strings.TrimPrefix(name, prefix+"/")
		}
		if err := s.put(op, source, name, path.Join(to, target), base); err != nil {
			return err
		}
	}
	return nil
}

// put copies one file or folder. Exclusions are also tried from the folder base.
func (s staging) put(op copyOperation, source globFS, name, target, base string) error {
	from, to := source.pathOf(name), filepath.Join(s.top, target)
	if !files.IsFolder(source.Files, from) {
		if op.Strategy == "Merge" && files.Exists(s, to) {
			return errors.ErrUnsupported
		}
		s.Link(to, files.Original(source.Files, from))
		return nil
	}
	s.AddFolder(to)
	files.Walk(source.Files, from, func(file string, entry fs.DirEntry) bool {
		switch below := path.Join(partsOf(from, file)...); {
		case op.excludes(path.Join(name, below), base):
			return false
		case entry.IsDir():
			s.AddFolder(filepath.Join(to, below))
		default:
			s.Link(filepath.Join(to, below), files.Original(source.Files, file))
		}
		return true
	})
	return nil
}

// fixedPart returns the folders of a pattern before its first wildcard.
func fixedPart(pattern string) string {
	if i := strings.IndexAny(pattern, globCharacters); i >= 0 {
		return path.Dir(pattern[:i])
	}
	return path.Clean(pattern)
}

// excludes tries a file's path from the source's top and from the folder base, and its bare name.
func (op copyOperation) excludes(name, base string) bool {
	return slices.ContainsFunc(op.Exclude, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(name, base+"/")) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
}

// globFS is as much of an fs.FS as fs.Glob needs.
type globFS struct{ *Artifact }

func (g globFS) pathOf(name string) string { return filepath.Join(g.Top, name) }

func (g globFS) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (g globFS) Stat(name string) (fs.FileInfo, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	return g.Files.Stat(g.pathOf(name))
}

func (g globFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	return g.Files.ReadDir(g.pathOf(name))
}
