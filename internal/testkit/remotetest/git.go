package remotetest

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/crdkit/crdkit/internal/system/child"
)

// Repository is the URL of a git repository that Commit makes.
func (s *Server) Repository(name string) string { return s.URL + "/git/" + name + ".git" }

// Commit adds files to a repository, whose first branch is main, and gives the commit annotated tags. It returns its hash.
func (s *Server) Commit(name string, files Files, tags ...string) (string, error) {
	for file, content := range files {
		path := filepath.Join(s.folder, name+".git", file)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, Link); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			return "", err
		}
	}
	steps := [][]string{{"init", "--quiet", "--initial-branch=main"}, {"add", "--all", "--force"}, {"commit", "--allow-empty", "--message=Change"}}
	for _, tag := range tags {
		steps = append(steps, []string{"tag", "--force", "--message=Release", tag})
	}
	for _, step := range steps {
		if _, err := s.Git(name, step...); err != nil {
			return "", err
		}
	}
	return s.Git(name, "rev-parse", "HEAD")
}

// Git runs git in a repository that Commit made.
func (s *Server) Git(name string, args ...string) (string, error) {
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir = filepath.Join(s.folder, name+".git")
	command.Env = append(child.EnvironmentWithout("GIT_"), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	git, err := exec.LookPath("git")
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotImplemented)
		return
	}
	(&cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: "/git", Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: []string{"GIT_PROJECT_ROOT=" + s.folder, "GIT_HTTP_EXPORT_ALL=1"},
	}).ServeHTTP(w, r)
}
