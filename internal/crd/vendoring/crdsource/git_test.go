package crdsource

import (
	"errors"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/cli/config"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
)

// upstreamRepository makes a repository with the tag v1.0.0, and returns a way to run git in it.
func upstreamRepository(t *testing.T) (folder string, run func(args ...string) string) {
	NeedProgram(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	folder = t.TempDir()
	run = func(args ...string) string {
		return Must(git.Run(t.Context(), folder, nil, append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...))(t)
	}
	write(t, folder, ".gitattributes", "*.yaml text eol=crlf export-ignore\n")
	write(t, folder, "crds/a.yaml", "a\n\n")
	write(t, folder, "crds/b c.yaml", "")
	write(t, folder, "other.yaml", "other")
	Check(t, os.Symlink("../other.yaml", filepath.Join(folder, "crds/link.yaml")))
	run("init")
	run("add", ".")
	run("commit", "-m", "First")
	run("tag", "-a", "v1.0.0", "-m", "First")
	return folder, run
}

// serveRepository serves a repository over HTTP, and returns its address as a source.
func serveRepository(t *testing.T, folder string) string {
	backend := &cgi.Handler{Path: Must(exec.LookPath("git"))(t), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + folder, "GIT_HTTP_EXPORT_ALL=1"}}
	return "git+" + serve(t, backend.ServeHTTP) + "/.git"
}

func TestGitReadsTheTagAndSeesItMove(t *testing.T) {
	folder, run := upstreamRepository(t)
	source, here := config.Source{From: ".", Version: "v1.0.0", Path: config.List{"crds"}}, Options{Folder: folder}
	first := run("rev-parse", "HEAD")
	write(t, folder, "crds/a.yaml", "moved")
	run("commit", "-am", "Second")
	run("branch", "v1.0.0")
	if got := wantFiles(t, source, here, "crds/a.yaml=a\n\n", "crds/b c.yaml=").Commit; got != first {
		t.Errorf("got commit %s, want %s", got, first)
	}
	run("tag", "-f", "v1.0.0")
	if got := wantFiles(t, source, here, "crds/a.yaml=moved", "crds/b c.yaml=").Commit; got != run("rev-parse", "HEAD") {
		t.Errorf("got commit %s after the tag moved from %s", got, first)
	}
	wantFailure(t, config.Source{From: folder, Version: "v2.0.0"}, here, "at tag v2.0.0")
	wantFailure(t, config.Source{From: "file://" + folder}, here, "set a version")
	wantFailure(t, config.Source{From: folder, Version: "v1.0.0", Path: config.List{"crds/link.yaml"}}, here, "matches no")
}

func TestGitTakesTheRemotesHashFunction(t *testing.T) {
	for remote, digits := range map[string]int{"sha1": 40, "sha256": 64} {
		t.Setenv("GIT_DEFAULT_HASH", remote)
		folder, run := upstreamRepository(t)
		run("config", "uploadpack.allowFilter", "true")
		for _, local := range []string{"sha1", "sha256"} {
			t.Setenv("GIT_DEFAULT_HASH", local)
			for _, from := range []string{"file://" + folder, serveRepository(t, folder)} {
				source := config.Source{From: from, Path: config.List{"other.yaml"}}
				source.Version = Must(Latest(t.Context(), source, Options{}))(t)
				if commit := wantFiles(t, source, Options{}, "other.yaml=other").Commit; len(commit) != digits {
					t.Errorf("%s from %s: got commit %q", local, remote, commit)
				}
			}
		}
	}
}

func TestGitOverHTTP(t *testing.T) {
	folder, run := upstreamRepository(t)
	run("config", "uploadpack.allowFilter", "true")
	source := config.Source{From: serveRepository(t, folder), Version: "1.0.0", Tag: "v{bare}", Path: config.List{"crds"}}
	// As in a hook of the user's repository.
	objects := t.TempDir()
	t.Setenv("GIT_OBJECT_DIRECTORY", objects)
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "protocol.version")
	// Version 0 leaves blobs out, and then refuses to send them.
	for version, wantRefusal := range map[string]bool{"2": false, "0": true} {
		t.Setenv("GIT_CONFIG_VALUE_0", version)
		wantFiles(t, source, Options{}, "crds/a.yaml=a\n\n", "crds/b c.yaml=")
		err := git.WithScratch(t.Context(), gitRemote(source.From, ""), func(r git.Scratch) error {
			_, err := readTag(t.Context(), r, "v1.0.0", "--filter=blob:none", source.Path)
			if listing := Must(r.Run(t.Context(), "", "rev-list", "--objects", "--missing=print", "v1.0.0"))(t); !strings.Contains(string(listing), "?") {
				t.Errorf("protocol %s: every blob was fetched", version)
			}
			return err
		})
		if (err != nil) != wantRefusal {
			t.Errorf("protocol %s: got %v", version, err)
		}
	}
	if written := Must(os.ReadDir(objects))(t); len(written) > 0 {
		t.Errorf("the user's repository got %v", written)
	}
}

func TestGitNeitherPromptsNorShowsCredentials(t *testing.T) {
	upstreamRepository(t)
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	})
	wantFailure(t, config.Source{From: strings.Replace(address, "://", "://secret@", 1) + "/a.git", Version: "v1"}, Options{}, "prompts disabled")
}

func TestLatest(t *testing.T) {
	folder, run := upstreamRepository(t)
	for _, tag := range []string{"v1.9.0", "v1.10.0", "1.10.0", "v2.0.0-rc.1", "2024", "api/v3.0.0", "chart-0.5.0"} {
		run("tag", tag)
	}
	for _, c := range []struct {
		source config.Source
		want   string
	}{
		{config.Source{From: folder, Version: "v1.0.0"}, "v1.10.0"},
		{config.Source{From: folder, Version: "1.0.0"}, "1.10.0"},
		{config.Source{From: "file://" + folder, Tag: "api/{version}"}, "v3.0.0"},
		{config.Source{Command: "true", Releases: folder, Tag: "chart-{bare}", Version: "v0.1.0"}, "v0.5.0"},
		{config.Source{From: folder, Tag: "none-{version}"}, ""},
		{config.Source{From: folder, Tag: "v1.0.0"}, ""},
		{config.Source{From: folder}, ""},
		{config.Source{From: "cluster"}, ""},
		{config.Source{Chart: folder}, ""},
	} {
		if got, err := Latest(t.Context(), c.source, Options{}); got != c.want || errors.Is(err, ErrNoReleases) != (c.want == "") {
			t.Errorf("%+v: got %q, %v; want %q", c.source, got, err, c.want)
		}
	}
}
