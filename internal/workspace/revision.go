package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// Previous is the other side of a comparison. It can be opened more than once.
type Previous struct {
	// Files has the revision in the place of the repository's own files, so that both sides have the same paths and can share builds.
	Files files.Source

	paths    []string
	revision string
	// samePaths is set if it is the current side's paths at a revision.
	samePaths bool
	// snapshot is nil unless it is in git.
	snapshot *git.Snapshot
}

// FindPrevious takes a path, git:REF for the same paths at a revision, or git:REF:PATH.
// A path that is not in the revision is left out. The caller calls Close.
func FindPrevious(ctx context.Context, previous string, paths []string, source files.Source) (*Previous, error) {
	source = files.OrDisk(source)
	revision, inGit := strings.CutPrefix(previous, "git:")
	if !inGit {
		return &Previous{Files: source, paths: []string{previous}}, nil
	}
	revision, path, hasPath := strings.Cut(revision, ":")
	if hasPath {
		paths = []string{path}
	}
	if revision == "" {
		return nil, fmt.Errorf("%s names no revision: add one, as in git:main", previous)
	} else if slices.Contains(paths, "-") {
		return nil, fmt.Errorf("standard input has no previous version in git: write git:%s:PATH", revision)
	}
	if !files.OnDisk(source) {
		source = files.Disk
	}
	working := files.Real(source, ".")
	snapshot, err := git.Checkout(ctx, working, revision)
	if err != nil {
		return nil, err
	}
	p := &Previous{revision: revision, samePaths: !hasPath, snapshot: snapshot}
	p.Files = files.InFolder(files.Replaced(files.Disk, snapshot.Original, files.Real(files.Disk, snapshot.Root)), working)
	for _, path := range paths {
		if !files.Within(snapshot.Original, files.Abs(p.Files, path)) {
			p.Close()
			return nil, fmt.Errorf("%s is outside the git repository", path)
		}
		if files.Exists(p.Files, files.Abs(p.Files, path)) {
			p.paths = append(p.paths, path)
		}
	}
	return p, nil
}

// Open reads the previous side. With the Cache of the current one, an app that reads the same on both is built once.
func (p *Previous) Open(ctx context.Context, options Options) (*Workspace, error) {
	// A values file that the revision lacks is used for both sides.
	options.newValues = map[string][]byte{}
	for _, path := range options.ValuesFiles {
		if path = files.Real(p.Files, path); !files.Exists(p.Files, path) {
			options.newValues[path], _ = files.Read(files.Disk, path) // the current side reports an error
		}
	}
	options.Files, options.previous = files.Overlay(p.Files, options.newValues), p
	return Open(ctx, p.paths, options)
}

// InGit reports whether Files differ from those of the current side.
func (p *Previous) InGit() bool { return p != nil && p.snapshot != nil }

// Close removes what was checked out. The positions in its workspaces cannot be asked for afterwards.
func (p *Previous) Close() {
	if p.InGit() {
		_ = p.snapshot.Remove() // the next run removes what is left
	}
}
