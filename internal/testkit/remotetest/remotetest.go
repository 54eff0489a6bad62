// Package remotetest serves a chart repository, an OCI registry and git repositories on loopback, for tests of --fetch.
// The registry is go-containerregistry's, and git is served by git http-backend.
package remotetest

import (
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Files maps slash-separated paths to contents. A content that starts with Link makes a symbolic link to the rest.
type Files map[string]string

// Link starts the content of a symbolic link.
const Link = "link to "

// Server is safe for concurrent use.
type Server struct {
	// URL is http://HOST:PORT, Charts is the chart repository's URL, and Registry is oci://HOST:PORT.
	URL, Charts, Registry string

	server   *httptest.Server
	registry http.Handler
	// folder holds the git repositories.
	folder string

	mutex     sync.Mutex
	files     map[string][]byte
	index     map[string][]map[string]any
	requests  []string
	intercept Interceptor
}

// Interceptor answers a request, or passes it to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// New starts a Server that ends with the test. It also gives the test an empty home, so that
// neither the user's credentials nor their cache is used.
func New(t *testing.T) *Server {
	home := t.TempDir()
	for name, value := range environment(home) {
		t.Setenv(name, value)
	}
	s := Start(t.TempDir())
	t.Cleanup(s.Close)
	return s
}

// environment keeps the settings and caches of crdkit, helm, docker and git in a folder.
func environment(home string) map[string]string {
	return map[string]string{
		"HOME": home, "LocalAppData": home, "XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home, "DOCKER_CONFIG": home + "/docker",
		"HELM_REPOSITORY_CONFIG": home + "/helm/repositories.yaml", "HELM_REGISTRY_CONFIG": home + "/helm/registry/config.json",
		"GIT_CONFIG_GLOBAL": home + "/gitconfig", "GIT_CONFIG_NOSYSTEM": "1",
	}
}

// Start starts a Server that keeps its git repositories in folder. The caller calls Close.
func Start(folder string) *Server {
	s := &Server{
		folder: folder, registry: registry.New(registry.Logger(log.New(io.Discard, "", 0))),
		files: map[string][]byte{}, index: map[string][]map[string]any{},
	}
	s.server = httptest.NewUnstartedServer(s)
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.server.Start()
	s.URL, s.Charts, s.Registry = s.server.URL, s.server.URL+"/charts", "oci://"+s.server.Listener.Addr().String()
	return s
}

// Close stops the server. A second call does nothing.
func (s *Server) Close() { s.server.Close() }

// Intercept sends each request through a function. It replaces the previous one, and nil removes it.
func (s *Server) Intercept(intercept Interceptor) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.intercept = intercept
}

// BasicAuth refuses requests without a user and password.
func BasicAuth(user, password string) Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if u, p, _ := r.BasicAuth(); u != user || p != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// Count is how many requests have had a text in their path.
func (s *Server) Count(text string) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.requests), func(path string) bool { return !strings.Contains(path, text) }))
}

// AddFile serves content at a path that starts with a slash, and returns its URL.
func (s *Server) AddFile(path string, content []byte) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.files[path] = content
	return s.URL + path
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	s.requests = append(s.requests, r.URL.Path)
	intercept := s.intercept
	s.mutex.Unlock()
	if intercept != nil {
		intercept(w, r, http.HandlerFunc(s.serve))
	} else {
		s.serve(w, r)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	content, isFile := s.files[r.URL.Path]
	s.mutex.Unlock()
	switch {
	case isFile:
		_, _ = w.Write(content) // this fails only if the client has gone
	case strings.HasPrefix(r.URL.Path, "/v2/"):
		s.registry.ServeHTTP(w, r)
	case strings.HasPrefix(r.URL.Path, "/git/"):
		s.serveGit(w, r)
	default:
		http.NotFound(w, r)
	}
}

// ReadFolder returns the regular files beneath a folder.
func ReadFolder(folder string) (Files, error) {
	files, root := Files{}, os.DirFS(folder)
	return files, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(root, name)
		files[name] = string(content)
		return err
	})
}
