// Package git calls the user's git, and so uses their credentials and settings.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Run runs git in a folder, and returns its output.
func Run(ctx context.Context, folder string, environment []string, args ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.Env, command.Stderr = folder, append(os.Environ(), environment...), &complaint
	output, err := command.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); ran && complaint.Len() > 0 {
		err = errors.New(strings.TrimSpace(complaint.String()))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], errors.Join(ctx.Err(), err))
	}
	return strings.TrimSpace(string(output)), nil
}

// Snapshot is the working folder's repository as it was at some revision.
type Snapshot struct {
	scratch string
	// Root is the snapshot's top folder, and Original the repository's.
	Root, Original string
	// prefix leads from Original to the working folder.
	prefix string
}

// Checkout writes a revision into a temporary folder. The repository's own index
// and files are left alone.
func Checkout(ctx context.Context, revision string) (_ *Snapshot, err error) {
	s := new(Snapshot)
	if s.Original, err = Run(ctx, ".", nil, "rev-parse", "--show-toplevel"); err != nil {
		return nil, err
	}
	if s.prefix, err = Run(ctx, ".", nil, "rev-parse", "--show-prefix"); err != nil {
		return nil, err
	}
	tree, err := Run(ctx, ".", nil, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("git has no revision %q here; in a shallow clone, fetch it first", revision)
	}
	if s.scratch, err = os.MkdirTemp("", "crdkit-"); err != nil {
		return nil, err
	}
	s.Root = filepath.Join(s.scratch, "tree")
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(s.scratch, "index")}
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

// Path is where the snapshot has what the working folder calls path.
func (s *Snapshot) Path(path string) (string, error) {
	inside := filepath.Join(s.prefix, path)
	if filepath.IsAbs(path) {
		inside, _ = filepath.Rel(s.Original, path)
	}
	if !filepath.IsLocal(inside) {
		return "", fmt.Errorf("%s is outside the git repository", path)
	}
	return filepath.Join(s.Root, inside), nil
}

// Remove deletes the snapshot.
func (s *Snapshot) Remove() error { return os.RemoveAll(s.scratch) }
