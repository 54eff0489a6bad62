package schemastore

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

type site struct {
	*httptest.Server
	requests atomic.Int32
}

func newSite(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func serveFiles(files map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			_, _ = io.WriteString(w, content)
		} else {
			http.NotFound(w, r)
		}
	}
}

func (s *site) byKind() string { return s.URL + "/{{.ResourceKind}}.json" }

func (s *site) withCredentials() string {
	return strings.Replace(s.byKind(), "://", "://secret-user:secret@", 1) + "?token=secret"
}

func (s *site) expectRequests(t *testing.T, want int32) {
	t.Helper()
	if got := s.requests.Load(); got != want {
		t.Errorf("%d requests, want %d", got, want)
	}
}

func TestEachURLIsFetchedOnce(t *testing.T) {
	site := newSite(t, serveFiles(map[string]string{"/widget.json": needsSpec}))
	cache := t.TempDir()
	store := newStore(t, cache, site.byKind())
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for kind, exists := range map[string]bool{"Widget": true, "WIDGET": true, "Gadget": false} {
				if schema, err := store.Find(t.Context(), "shop.example.com/v1", kind); err != nil || (schema != nil) != exists {
					t.Errorf("%s: got %v, %v", kind, schema, err)
				}
			}
		})
	}
	workers.Wait()
	expectNeedsSpec(t, newStore(t, cache, site.byKind()))
	site.expectRequests(t, 2)
}

func TestWarmCacheWorksOfflinePastA404(t *testing.T) {
	site := newSite(t, serveFiles(map[string]string{"/v1.37.0-standalone/widget-shop-v1.json": needsSpec}))
	cache := t.TempDir()
	expectNeedsSpec(t, newStore(t, cache, site.URL))
	site.Close()
	expectNeedsSpec(t, newStore(t, cache, site.URL))
}

func TestOnlyGoodSchemasAreKept(t *testing.T) {
	for _, first := range []map[string]string{{}, {"/widget.json": "<html>"}, {"/widget.json": `{"type": 1}`}} {
		var fixed atomic.Bool
		site := newSite(t, func(w http.ResponseWriter, r *http.Request) {
			if fixed.Swap(true) {
				_, _ = io.WriteString(w, needsSpec)
			} else {
				serveFiles(first)(w, r)
			}
		})
		cache := t.TempDir()
		if schema, _ := newStore(t, cache, site.byKind()).Find(t.Context(), "v1", "Widget"); schema != nil {
			t.Fatalf("%v gave a schema", first)
		}
		expectNeedsSpec(t, newStore(t, cache, site.byKind()))
	}
}

func TestDamagedCacheEntryIsFetchedAgain(t *testing.T) {
	site := newSite(t, serveFiles(map[string]string{"/widget.json": needsSpec}))
	cache := t.TempDir()
	expectNeedsSpec(t, newStore(t, cache, site.byKind()))
	entries, err := filepath.Glob(filepath.Join(cache, "*"))
	if err != nil || len(entries) != 1 {
		t.Fatalf("got %v, %v", entries, err)
	}
	entry, err := os.ReadFile(entries[0])
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(entries[0], []byte(strings.Replace(string(entry), "spec", "spek", 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	expectNeedsSpec(t, newStore(t, cache, site.byKind()))
}

func TestUnwritableCache(t *testing.T) {
	site := newSite(t, serveFiles(map[string]string{"/widget.json": needsSpec}))
	beneathAFile := filepath.Join(writeFiles(t, map[string]string{"file": ""}), "file", "cache")
	expectNeedsSpec(t, newStore(t, beneathAFile, site.byKind()))
}

func TestServerFailures(t *testing.T) {
	for status, requests := range map[int]int32{http.StatusInternalServerError: 3, http.StatusForbidden: 1} {
		site := newSite(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		store := newStore(t, t.TempDir(), site.withCredentials())
		for range 2 {
			expectFailure(t, store, site.URL+"/widget.json", http.StatusText(status))
		}
		site.expectRequests(t, requests)
	}
}

func TestDroppedConnection(t *testing.T) {
	site := newSite(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	expectFailure(t, newStore(t, t.TempDir(), site.withCredentials()), site.URL+"/widget.json")
}

func TestSizeLimit(t *testing.T) {
	site := newSite(t, serveFiles(map[string]string{"/widget.json": strings.Repeat(" ", maxSchemaBytes) + "{}"}))
	expectFailure(t, newStore(t, t.TempDir(), site.byKind()), "larger than the limit of 32 MiB")
}

func TestCancellationIsNotRemembered(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	site := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if ctx.Err() == nil {
			cancel()
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, needsSpec)
	})
	store := newStore(t, t.TempDir(), site.byKind())
	if _, err := store.Find(ctx, "shop.example.com/v1", "Widget"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	expectNeedsSpec(t, store)
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	other := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.URL.RawQuery != "" {
			t.Error("credentials went to another host")
		}
		_, _ = io.WriteString(w, needsSpec)
	})
	files := serveFiles(map[string]string{
		"/widget.json": `{"$ref": "shared.json"}`,
		"/shared.json": `{"$ref": "` + other.URL + `/a.json"}`,
	})
	site := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			t.Errorf("no credentials for %s", r.URL)
		}
		files(w, r)
	})
	store := newStore(t, t.TempDir(), site.withCredentials())
	expectNeedsSpec(t, store)
	if got := findWidget(t, store).Location; got != site.URL+"/widget.json" {
		t.Errorf("Location is %q", got)
	}
}

func TestReferencesDoNotCrossBetweenDiskAndNetwork(t *testing.T) {
	local := filepath.ToSlash(writeFiles(t, map[string]string{"a.json": needsSpec}))
	site := newSite(t, serveFiles(map[string]string{"/widget.json": `{"$ref": "file://` + local + `/a.json"}`}))

	dir := writeFiles(t, map[string]string{"widget.json": `{"$ref": "` + site.URL + `/a.json"}`})
	expectFailure(t, newStore(t, t.TempDir(), dir+"/widget.json"), "only to local files")
	site.expectRequests(t, 0)

	expectFailure(t, newStore(t, t.TempDir(), site.byKind()), "only to http")
}

func TestManifestCannotSteerTheAddress(t *testing.T) {
	site := newSite(t, serveFiles(nil))
	store := newStore(t, t.TempDir(), site.URL+"/{{.Group}}/{{.ResourceAPIVersion}}/{{.ResourceKind}}.json")
	for _, name := range []kindName{
		{"v1", "../Widget"}, {"v1", `..\Widget`}, {"v1", "Widget?"}, {"v1", "Widget#"}, {"v1", "%2e%2e"}, {"v1", "Widget\n"}, {"v1", ""},
		{"../v1", "Widget"}, {"shop/..", "Widget"}, {"a/b/v1", "Widget"}, {"/v1", "Widget"}, {"", "Widget"},
	} {
		if schema, err := store.Find(t.Context(), name.apiVersion, name.kind); schema != nil || err != nil {
			t.Errorf("%+v: got %v, %v", name, schema, err)
		}
	}
	site.expectRequests(t, 0)
}
