package remote_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
)

type files = remotetest.Files

// password must never be in a message or a name.
const password = "hunter2"

// newRun is a new process's view of the cache in the test's home.
func newRun(t *testing.T) *remote.Cache {
	cache := Must(remote.New(remote.Options{}))(t)
	t.Cleanup(cache.CloseIdleConnections)
	return cache
}

func emptyCache(t *testing.T) *remote.Cache {
	cache := Must(remote.New(remote.Options{Folder: t.TempDir()}))(t)
	t.Cleanup(cache.CloseIdleConnections)
	return cache
}

func addCharts(t *testing.T, s *remotetest.Server, name string, versions ...string) {
	for _, version := range versions {
		Check(t, s.AddChart(files{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %q\n", name, version)}))
	}
}

func chart(url, name, version string) remote.Source {
	return remote.Source{Kind: remote.Chart, URL: url, Name: name, Version: version}
}

// mark tells copies apart: a chart's version, a file's content, or that of a folder's file "mark".
func mark(t *testing.T, source remote.Source, copied remote.Copy) string {
	t.Helper()
	switch source.Kind {
	case remote.Chart:
		return Must(loader.LoadArchive(bytes.NewReader(Must(os.ReadFile(copied.Path))(t))))(t).Metadata.Version
	case remote.File:
		return string(Must(os.ReadFile(copied.Path))(t))
	}
	return string(Must(os.ReadFile(filepath.Join(copied.Path, "mark")))(t))
}

func want(t *testing.T, cache *remote.Cache, source remote.Source, wanted string) remote.Copy {
	t.Helper()
	copied, err := cache.Fetch(t.Context(), source)
	if err != nil {
		t.Fatalf("%#v: %v", source, err)
	}
	if got := mark(t, source, copied); got != wanted || !strings.HasPrefix(copied.Path, cache.Folder()) || strings.Contains(copied.Name, password) {
		t.Errorf("%#v: got %q in %+v, want %q", source, got, copied, wanted)
	}
	return copied
}

// wantError takes a nil sentinel for a plain error.
func wantError(t *testing.T, cache *remote.Cache, source remote.Source, sentinel error, text string) {
	t.Helper()
	_, err := cache.Fetch(t.Context(), source)
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), password) {
		t.Errorf("%#v: got %v, want %q and no password", source, err, text)
	}
	for _, other := range []error{remote.ErrNotFound, remote.ErrRefused} {
		if errors.Is(err, other) != errors.Is(sentinel, other) {
			t.Errorf("%#v: %v should be marked %v", source, err, sentinel)
		}
	}
}

// onPath answers the first few requests whose paths have a text.
func onPath(text string, times int64, answer remotetest.Interceptor) remotetest.Interceptor {
	var count atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, text) && count.Add(1) <= times {
			answer(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

const always = 1 << 30

func status(code int) remotetest.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(code)
	}
}
