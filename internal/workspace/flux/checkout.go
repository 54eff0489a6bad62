package flux

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

type checkoutKey struct{ root, ignore, sparse string }

// checkout returns the files that source-controller would archive from a repository.
func checkout(env *app.Env, root, ignore string, sparse []string) files.Source {
	return app.Once(env, checkoutKey{root, ignore, strings.Join(sparse, "\x00")}, func() files.Source {
		return Archive(env.Files, root, ignore, sparse)
	})
}

// Archive filters a folder as source-controller does. It drives sourceignore itself,
// because sourceignore.LoadIgnorePatterns reads only the disk.
func Archive(source files.Source, root, ignore string, sparse []string) *files.Tree {
	var patterns []gitignore.Pattern
	var regular, folders []string
	split := func(name string) []string { return strings.Split(name, string(filepath.Separator)) }
	readPatterns := func(folder string) {
		if content, err := files.Read(source, filepath.Join(folder, sourceignore.IgnoreFile)); err == nil {
			patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(content), split(folder))...)
		}
	}
	readPatterns(root)
	files.Walk(source, root, func(name string, entry fs.DirEntry) bool {
		if entry.Name() == ".git" {
			return false
		}
		if entry.IsDir() {
			folders = append(folders, name)
			readPatterns(name)
		} else if entry.Type().IsRegular() {
			regular = append(regular, name)
		}
		return true
	})
	patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(ignore), split(root))...)
	// Any pattern of the user's takes the place of the default ones.
	matcher := sourceignore.NewDefaultMatcher(nil, split(root))
	if len(patterns) > 0 {
		matcher = sourceignore.NewMatcher(append(sourceignore.VCSPatterns(split(root)), patterns...))
	}
	kept := func(name string, isFolder bool) bool {
		checkedOut := len(sparse) == 0 || slices.ContainsFunc(sparse, func(prefix string) bool { return strings.HasPrefix(name, filepath.Join(root, prefix)) })
		return checkedOut && !matcher.Match(split(name), isFolder)
	}
	tree := files.NewTree(source)
	tree.AddFolder(root)
	for _, name := range folders {
		if kept(name, true) {
			tree.AddFolder(name)
		}
	}
	for _, name := range regular {
		if kept(name, false) {
			tree.Link(name, name)
		}
	}
	return tree
}
