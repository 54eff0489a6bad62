package remote_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
)

func helmRepoAdd(t *testing.T, url, more string) {
	WriteFile(t, os.Getenv("HELM_REPOSITORY_CONFIG"), fmt.Sprintf("repositories:\n- {name: team, url: %q, %s}\n", url, more))
}

func login(t *testing.T, path string, s *remotetest.Server, userAndPassword string) {
	WriteFile(t, path, fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, strings.TrimPrefix(s.Registry, "oci://"), base64.StdEncoding.EncodeToString([]byte(userAndPassword))))
}

func dockerConfig() string { return filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json") }

// otherHost starts a server that fails the test if it sees credentials.
func otherHost(t *testing.T) *remotetest.Server {
	s := remotetest.Start(t.TempDir())
	t.Cleanup(s.Close)
	s.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") != "" || strings.Contains(r.URL.RawQuery+r.Referer(), password) {
			t.Errorf("another host got credentials with %s", r.URL)
		}
		next.ServeHTTP(w, r)
	})
	return s
}

// behindPassword asks for the password, and then passes a request to another Interceptor.
func behindPassword(inner remotetest.Interceptor) remotetest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		remotetest.BasicAuth("me", password)(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { inner(w, r, next) }))
	}
}

func redirect(to *remotetest.Server) remotetest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, to.URL+r.URL.Path, http.StatusTemporaryRedirect)
	}
}

func TestHelmCredentials(t *testing.T) {
	s, other := remotetest.New(t), otherHost(t)
	addCharts(t, s, "a", "1.0.0")
	addCharts(t, other, "a", "1.0.0")
	source := chart(s.Charts, "a", "1.0.0")
	s.Intercept(remotetest.BasicAuth("me", password))
	wantError(t, emptyCache(t), source, nil, "401 Unauthorized; if it needs a password")
	wantError(t, emptyCache(t), chart("@team", "a", ""), remote.ErrRefused, "no repository")
	want(t, emptyCache(t), chart(strings.Replace(s.Charts, "://", "://me:"+password+"@", 1), "a", ""), "1.0.0")
	helmRepoAdd(t, s.Charts, "username: you, password: "+password)
	wantError(t, emptyCache(t), source, nil, "401")
	helmRepoAdd(t, s.Charts, "password: *"+password)
	wantError(t, emptyCache(t), source, nil, "not a list of Helm repositories")

	helmRepoAdd(t, s.Charts+"/", "username: me, pass_credentials_all: true, password: "+password)
	want(t, emptyCache(t), source, "1.0.0")
	want(t, emptyCache(t), chart("@team", "a", ""), "1.0.0")
	want(t, emptyCache(t), chart(other.Charts, "a", ""), "1.0.0")

	s.Intercept(behindPassword(onPath(".tgz", always, redirect(other))))
	want(t, emptyCache(t), source, "1.0.0")
	for _, url := range []string{other.Charts, strings.TrimPrefix(other.Charts, "http:")} {
		s.AddFile("/charts/index.yaml", fmt.Appendf(nil, "apiVersion: v1\nentries:\n  a:\n  - {name: a, version: 1.0.0, urls: ['%s/a-1.0.0.tgz']}\n", url))
		want(t, emptyCache(t), source, "1.0.0")
		want(t, emptyCache(t), chart(strings.Replace(s.Charts, "://", "://me:"+password+"@", 1)+"?token="+password, "a", ""), "1.0.0")
	}
}

func TestHelmTrustsOneHost(t *testing.T) {
	s := remotetest.New(t)
	addCharts(t, s, "a", "1.0.0")
	serveTLS := func() *httptest.Server {
		server := httptest.NewUnstartedServer(s)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	own, other := serveTLS(), serveTLS()
	source := chart(own.URL+"/charts", "a", "")
	wantError(t, emptyCache(t), source, nil, "certificate")
	authority := filepath.Join(t.TempDir(), "ca.pem")
	WriteFile(t, authority, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate().Raw})))
	helmRepoAdd(t, source.URL, fmt.Sprintf("caFile: %q", authority))
	want(t, emptyCache(t), source, "1.0.0")
	s.Intercept(onPath(".tgz", 1, redirect(&remotetest.Server{URL: other.URL})))
	wantError(t, emptyCache(t), source, nil, "certificate")
}

func TestRegistryCredentials(t *testing.T) {
	s, other := remotetest.New(t), otherHost(t)
	addCharts(t, s, "a", "1.0.0")
	addCharts(t, other, "a", "1.0.0")
	source := chart(s.Registry+"/charts", "a", "1.x")
	s.Intercept(behindPassword(onPath("/blobs/", always, redirect(other))))
	wantError(t, emptyCache(t), source, nil, "401 Unauthorized; check the name")
	login(t, dockerConfig(), s, password)
	wantError(t, emptyCache(t), source, nil, "could not be read")
	login(t, dockerConfig(), s, "you:"+password)
	wantError(t, emptyCache(t), source, nil, "401")
	login(t, os.Getenv("HELM_REGISTRY_CONFIG"), s, "me:"+password)
	want(t, emptyCache(t), source, "1.0.0")
	Check(t, os.Remove(os.Getenv("HELM_REGISTRY_CONFIG")))
	login(t, dockerConfig(), s, "me:"+password)
	want(t, emptyCache(t), source, "1.0.0")
	want(t, emptyCache(t), chart(other.Registry+"/charts", "a", ""), "1.0.0")

	// The host that a blob is on cannot ask for the registry's password.
	other.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+other.URL+`/token"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	if wantError(t, emptyCache(t), source, nil, "401"); other.Count("/token") > 0 {
		t.Error("another host was asked for a token")
	}
}

func TestTokenFromADockerHelper(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a shell script")
	}
	s, programs := remotetest.New(t), t.TempDir()
	addCharts(t, s, "a", "1.0.0")
	s.AddFile("/token", []byte(`{"token": "pass"}`))
	s.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Path == "/token":
			remotetest.BasicAuth("me", password)(w, r, next)
		case r.Header.Get("Authorization") == "Bearer pass":
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="`+s.URL+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	source := chart(s.Registry+"/charts", "a", "1.0.0")
	wantError(t, emptyCache(t), source, nil, "401")
	Check(t, os.WriteFile(filepath.Join(programs, "docker-credential-test"), []byte("#!/bin/sh\necho '{\"Username\": \"me\", \"Secret\": \""+password+"\"}'\n"), 0o700))
	t.Setenv("PATH", programs)
	WriteFile(t, dockerConfig(), `{"credsStore": "test"}`)
	want(t, emptyCache(t), source, "1.0.0")
}

func TestGitCredentials(t *testing.T) {
	NeedProgram(t, "git")
	s := remotetest.New(t)
	Must(s.Commit("app", files{"mark": "x"}))(t)
	s.Intercept(remotetest.BasicAuth("me", password))
	as := func(user string) remote.Source {
		return remote.Source{Kind: remote.Git, URL: strings.Replace(s.Repository("app"), "://", "://"+user, 1)}
	}
	wantError(t, emptyCache(t), as(""), nil, "git ls-remote")
	wantError(t, emptyCache(t), as("you:"+password+"@"), nil, "git ls-remote")
	wantError(t, emptyCache(t), as(password+"@"), nil, "git ls-remote")
	want(t, emptyCache(t), as("me:"+password+"@"), "x")
	WriteFile(t, os.Getenv("GIT_CONFIG_GLOBAL"), "[credential]\nhelper = store\n")
	WriteFile(t, filepath.Join(os.Getenv("HOME"), ".git-credentials"), strings.Replace(s.URL, "://", "://me:"+password+"@", 1)+"\n")
	want(t, emptyCache(t), as(""), "x")
}
