package flux

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/crdkit/crdkit/internal/workspace/files"
)

// checkout is what source-controller takes from a repository.
type checkout struct {
	root string
	// ignore and sparse hold one pattern or folder on each line.
	ignore, sparse    string
	withoutSubmodules bool
}

// archive drives sourceignore itself, because sourceignore.LoadIgnorePatterns reads only the disk.
func (c checkout) archive(source files.Source) files.Source {
	sparse := strings.Split(c.sparse, "\n")
	checkedOut := func(name string) bool {
		// go-git compares the text of the paths, and not their folders.
		path := strings.Join(partsOf(c.root, name), "/")
		return slices.ContainsFunc(sparse, func(prefix string) bool { return strings.HasPrefix(path, strings.TrimPrefix(prefix, "./")) })
	}
	var patterns []gitignore.Pattern
	readPatterns := func(folder string) {
		if name := filepath.Join(folder, sourceignore.IgnoreFile); checkedOut(name) {
			content, _ := files.Read(source, name) // most folders have none
			patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(content), partsOf(c.root, folder))...)
		}
	}
	readPatterns(c.root)
	var members []member
	files.Walk(source, c.root, func(name string, entry fs.DirEntry) bool {
		if entry.Name() == ".git" {
			return false
		}
		if (entry.IsDir() || entry.Type().IsRegular()) && checkedOut(name) {
			members = append(members, member{name, entry.IsDir()})
		}
		if !entry.IsDir() || c.withoutSubmodules && files.Exists(source, filepath.Join(name, ".git")) {
			return false
		}
		readPatterns(name)
		return true
	})
	return pack(source, c.root, members, append(patterns, sourceignore.ReadPatterns(strings.NewReader(c.ignore), nil)...))
}

// member is a file or folder that may go into an artifact.
type member struct {
	name     string
	isFolder bool
}

// pack follows SourceIgnoreFilter of github.com/fluxcd/pkg/artifact: any pattern of the user's takes the place of the default ones.
func pack(source files.Source, top string, members []member, patterns []gitignore.Pattern) files.Source {
	matcher := sourceignore.NewDefaultMatcher(nil, nil)
	if len(patterns) > 0 {
		matcher = sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...))
	}
	tree := files.NewTree(source)
	tree.AddFolder(top)
	for _, m := range members {
		switch {
		case matcher.Match(partsOf(top, m.name), m.isFolder):
		case m.isFolder:
			tree.AddFolder(m.name)
		default:
			tree.Link(m.name, m.name)
		}
	}
	return tree
}

// partsOf splits the path from top to a name beneath it.
func partsOf(top, name string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(name, top), func(r rune) bool { return r == filepath.Separator })
}
