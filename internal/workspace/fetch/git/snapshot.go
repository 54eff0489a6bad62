package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/system/tempdir"
)

// Snapshot is the working folder's repository as it was at some revision.
type Snapshot struct {
	scratch *tempdir.Dir
	// Root is the snapshot's top folder, and Original the repository's.
	Root, Original string
}

// Checkout writes a revision into a temporary folder. The repository's own index
// and files are left alone.
func Checkout(ctx context.Context, folder, revision string) (_ *Snapshot, err error) {
	s := new(Snapshot)
	if s.Original, err = Run(ctx, folder, nil, "rev-parse", "--show-toplevel"); err != nil {
		return nil, err
	}
	s.Original = filepath.FromSlash(s.Original)
	tree, err := Run(ctx, folder, nil, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("git has no revision %q here; in a shallow clone, fetch it first", revision)
	}
	if s.scratch, err = tempdir.New(); err != nil {
		return nil, err
	}
	s.Root = filepath.Join(s.scratch.Path, "tree")
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(s.scratch.Path, "index")}
	if err = os.Mkdir(s.Root, 0o700); err == nil {
		_, err = Run(ctx, s.Original, index, "read-tree", "--no-sparse-checkout", tree)
	}
	if err == nil {
		_, err = Run(ctx, s.Original, index, "checkout-index", "--all", "--prefix="+s.Root+"/")
	}
	if err != nil {
		return nil, errors.Join(err, s.Remove())
	}
	return s, nil
}

// Remove deletes the snapshot.
func (s *Snapshot) Remove() error { return s.scratch.Remove() }
