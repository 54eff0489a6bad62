package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// checkOut writes Options.Revision to a temporary folder, and moves the paths and globs there.
func (w *Workspace) checkOut(ctx context.Context, paths []string, options *Options) (moved []string, err error) {
	if slices.Contains(paths, "-") {
		return nil, fmt.Errorf("standard input has no past in git: write git:%s:PATH", options.Revision)
	}
	disk := files.Disk
	if source := files.OrDisk(options.Files); files.OnDisk(source) {
		disk = files.InFolder(disk, files.Real(source, "."))
	}
	if w.snapshot, err = git.Checkout(ctx, files.Abs(disk, "."), options.Revision); err != nil {
		return nil, err
	}
	for _, path := range paths {
		there, err := w.snapshot.Path(path)
		if err != nil {
			return nil, err
		}
		if _, err := os.Stat(there); err == nil {
			moved = append(moved, there)
		}
	}
	options.Files, options.Exclude = disk, slices.Clip(options.Exclude)
	for _, glob := range options.Exclude {
		if there, err := w.snapshot.Path(glob); err == nil {
			options.Exclude = append(options.Exclude, filepath.ToSlash(there))
		}
	}
	// A values file that git does not know is the same on both sides.
	options.ValuesFiles = slices.Clone(options.ValuesFiles)
	for i, path := range options.ValuesFiles {
		if there, err := w.snapshot.Path(path); err == nil && files.Exists(files.Disk, there) {
			options.ValuesFiles[i] = there
		}
	}
	return moved, nil
}

// OpenPrevious opens the other side of a comparison with paths. previous is a path,
// git:REF for the same paths at a revision, or git:REF:PATH.
func OpenPrevious(ctx context.Context, previous string, paths []string, options Options) (*Workspace, error) {
	options.isPrevious = true
	revision, inGit := strings.CutPrefix(previous, "git:")
	if !inGit {
		return Open(ctx, []string{previous}, options)
	}
	revision, path, hasPath := strings.Cut(revision, ":")
	if hasPath {
		paths = []string{path}
	}
	if options.Revision = revision; revision == "" {
		return nil, fmt.Errorf("%s names no revision: write one as in git:main", previous)
	}
	return Open(ctx, paths, options)
}
