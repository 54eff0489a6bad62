package git

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/crdkit/crdkit/internal/system/child"
	"github.com/crdkit/crdkit/internal/system/tempdir"
)

// Scratch is a temporary bare repository whose origin is a remote one. It never prompts.
type Scratch struct {
	folder, remote string
}

// WithScratch calls use with an empty Scratch, and removes it afterwards.
func WithScratch(ctx context.Context, remote string, use func(Scratch) error) error {
	folder, err := tempdir.New()
	if err != nil {
		return err
	}
	s := Scratch{folder.Path, remote}
	if err = s.create(ctx); err == nil {
		err = use(s)
	}
	return errors.Join(err, folder.Remove())
}

func (s Scratch) create(ctx context.Context, flags ...string) error {
	_, err := s.Run(ctx, "", append([]string{"init", "--quiet", "--bare", "--template="}, flags...)...)
	if err == nil {
		_, err = s.Run(ctx, "", "config", "--", "remote.origin.url", s.remote)
	}
	return err
}

// Run runs git with some input, and returns its exact output.
func (s Scratch) Run(ctx context.Context, input string, args ...string) ([]byte, error) {
	process := s.command(ctx)
	process.Stdin = strings.NewReader(input)
	return run(process, args)
}

func (s Scratch) command(ctx context.Context) *child.Process {
	// The address has been checked, but where it redirects to has not.
	plainHTTP := "protocol.http.allow=never"
	if strings.HasPrefix(strings.ToLower(s.remote), "http://") {
		plainHTTP = "http.followRedirects=false"
	}
	process := child.Detached(ctx, "git", "--git-dir="+s.folder,
		"-c", plainHTTP, "-c", "core.hooksPath="+os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false")
	process.Dir = s.folder
	// In a hook, git's variables lead to the user's own repository.
	process.Env = append(
		child.EnvironmentWithout("GIT_DIR=", "GIT_WORK_TREE=", "GIT_COMMON_DIR=", "GIT_INDEX_FILE=", "GIT_OBJECT_DIRECTORY=",
			"GIT_ALTERNATE_OBJECT_DIRECTORIES=", "GIT_QUARANTINE_PATH=", "GIT_NAMESPACE=", "GIT_SHALLOW_FILE=", "GIT_CONFIG="),
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "GIT_DEFAULT_HASH=sha1")
	return process
}

// Fetch gets a full ref, such as refs/tags/v1, without its history. It must be
// the first fetch, since it may have to start again with the remote's hash function.
func (s Scratch) Fetch(ctx context.Context, ref string, flags ...string) error {
	args := append(append([]string{"fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"}, flags...), "origin", ref+":"+ref)
	_, err := s.Run(ctx, "", args...)
	// Nearly all repositories use SHA-1, so asking first would be a wasted connection.
	if err == nil || !s.remoteUsesSHA256(ctx, ref) {
		return err
	}
	if err := errors.Join(os.RemoveAll(s.folder), os.Mkdir(s.folder, 0o700)); err != nil {
		return err
	}
	if err = s.create(ctx, "--object-format=sha256"); err == nil {
		_, err = s.Run(ctx, "", args...)
	}
	return err
}

func (s Scratch) remoteUsesSHA256(ctx context.Context, ref string) bool {
	const hexDigits = 64
	listing, err := s.Run(ctx, "", "ls-remote", "origin", ref)
	hash, _, _ := strings.Cut(string(listing), "\t")
	return err == nil && len(hash) == hexDigits
}
