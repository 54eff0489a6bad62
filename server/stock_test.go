package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/stock"
	"github.com/crdkit/crdkit/server/servertest"
)

func get(t *testing.T, config *rest.Config, path string) (status int, body []byte) {
	t.Helper()
	response, err := Must(rest.HTTPClientFor(config))(t).Do(Must(http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+path, nil))(t))
	Check(t, err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, Must(io.ReadAll(response.Body))(t)
}

// normalize decodes a JSON document and drops the fields that differ between any two servers.
func normalize(t *testing.T, body []byte) any {
	var document any
	Check(t, json.Unmarshal(body, &document))
	var strip func(value any)
	strip = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				strip(item)
			}
		case map[string]any:
			if _, isDocument := value["paths"]; isDocument {
				delete(value, "info")
			}
			if metadata, ok := value["metadata"].(map[string]any); ok {
				for _, key := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields", "generation"} {
					delete(metadata, key)
				}
				delete(value, "status")
			}
			if value["aggregationRule"] != nil {
				delete(value, "rules") // a controller fills them in, and stock runs none
			}
			delete(value, "serverRelativeURL")
			for _, child := range value {
				strip(child)
			}
		}
	}
	strip(document)
	return document
}

// The shortcuts that speed up the start must not change what a client sees.
func TestLooksLikeStock(t *testing.T) {
	ours, theirs := servertest.Start(t), stock.Start(t)
	for _, config := range []*rest.Config{ours, theirs} {
		installNotes(t, config, note("first", ""))
	}
	for _, path := range []string{
		"/apis", "/api/v1", "/apis/apps/v1", "/apis/desk.example/v1",
		"/api/v1/namespaces",
		"/apis/apiregistration.k8s.io/v1/apiservices",
		"/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas",
		"/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations",
		"/apis/networking.k8s.io/v1/servicecidrs",
		"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		"/apis/rbac.authorization.k8s.io/v1/clusterroles",
		"/apis/rbac.authorization.k8s.io/v1/rolebindings",
		"/apis/rbac.authorization.k8s.io/v1/roles",
		"/apis/scheduling.k8s.io/v1/priorityclasses",
		"/openapi/v3", "/openapi/v3/apis/apps/v1", "/openapi/v3/apis/desk.example/v1", "/openapi/v3/apis/apiregistration.k8s.io/v1",
		"/openapi/v2",
	} {
		Eventually(t, path+" is the same", func() error { // stock needs a moment to serve a new CRD
			wantStatus, want := get(t, theirs, path)
			gotStatus, got := get(t, ours, path)
			if wantStatus != http.StatusOK || gotStatus != http.StatusOK {
				return fmt.Errorf("stock says %d, and we say %d", wantStatus, gotStatus)
			}
			if want, got := normalize(t, want), normalize(t, got); !reflect.DeepEqual(want, got) {
				return fmt.Errorf("-stock +ours:\n%.3000s", cmp.Diff(want, got))
			}
			return nil
		})
	}

	for _, path := range []string{"/healthz", "/livez", "/readyz", "/version", "/", "/api", "/api/v1/secrets", "/metrics", "/openapi/v2", "/openapi/v3", "/debug/pprof/"} {
		want, _ := get(t, rest.AnonymousClientConfig(theirs), path)
		if got, _ := get(t, rest.AnonymousClientConfig(ours), path); got != want {
			t.Errorf("an anonymous caller gets %d for %s, and from stock %d", got, path, want)
		}
	}
}

func TestFirstOpenAPIDocumentsHoldEveryCRD(t *testing.T) {
	config := servertest.Start(t, noteCRD)
	for _, path := range []string{"/openapi/v3/apis/desk.example/v1", "/openapi/v2"} {
		if _, body := get(t, config, path); !strings.Contains(string(body), "What to remember.") {
			t.Errorf("%s lacks the CRD: %.200s", path, body)
		}
	}
}
