package schemastore

import (
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

const needsSpec = `{"required": ["spec"]}`

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	testkit.WriteTree(t, dir, files)
	return dir
}

func newStore(t *testing.T, cacheDir string, locations ...string) *Store {
	t.Helper()
	store, err := New(Options{Locations: locations, KubernetesVersion: "1.37", CacheDir: cacheDir})
	if err != nil {
		t.Fatal(err)
	}
	limits := downloadLimits
	limits.MaxWait = 0
	store.downloader.client = fetch.NewClient(limits)
	return store
}

func findWidget(t *testing.T, store *Store) *Schema {
	t.Helper()
	schema, err := store.Find(t.Context(), "shop.example.com/v1", "Widget")
	if err != nil || schema == nil {
		t.Fatalf("got %v, %v", schema, err)
	}
	return schema
}

// expectNeedsSpec fails unless the store's schema for Widget acts as needsSpec.
func expectNeedsSpec(t *testing.T, store *Store) {
	t.Helper()
	if got := findWidget(t, store).Validate(map[string]any{}); len(got) != 1 || got[0].Field != "spec" {
		t.Errorf("got %+v, want spec to be required", got)
	}
}

func expectFailure(t *testing.T, store *Store, parts ...string) {
	t.Helper()
	schema, err := store.Find(t.Context(), "shop.example.com/v1", "Widget")
	if schema != nil || err == nil {
		t.Fatalf("got %v, %v; want an error", schema, err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is not in %q", part, err)
		}
	}
	if strings.Contains(err.Error(), "secret") {
		t.Errorf("credentials in %q", err)
	}
}

func TestTemplates(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"catalog #1/shop.example.com/widget_v1.json":         needsSpec,
		"catalog #1/v1/widget_v1.json":                       needsSpec,
		"both/v1.37.0-standalone-strict/widget-shop-v1.json": needsSpec,
		"both/v1.37.0-standalone/widget-shop-v1.json":        needsSpec,
		"lax/v1.37.0-standalone/widget-v1.json":              needsSpec,
	})
	const catalog = "catalog #1/{{.Group}}/{{ .ResourceKind }}_{{.ResourceAPIVersion}}.json"
	for _, test := range []struct{ location, apiVersion, want string }{
		{catalog, "shop.example.com/v1", "catalog #1/shop.example.com/widget_v1.json"},
		{catalog, "v1", "catalog #1/v1/widget_v1.json"},
		{"both", "shop.example.com/v1", "both/v1.37.0-standalone-strict/widget-shop-v1.json"},
		{"lax/", "v1", "lax/v1.37.0-standalone/widget-v1.json"},
	} {
		t.Chdir(dir)
		schema, err := newStore(t, t.TempDir(), "default", "missing", test.location).Find(t.Context(), test.apiVersion, "Widget")
		if err != nil || schema == nil || schema.Location != test.want {
			t.Errorf("%s: got %v, %v; want %s", test.location, schema, err, test.want)
		}
	}
}

func TestBadLocations(t *testing.T) {
	for _, location := range []string{
		"", "{{.Kind}}.json", "{{.Group.json", "s3://bucket/a.json", "https://{{.Group}}/a.json",
		"https://me:secret@example.invalid/{{.json?token=secret", "https://me:secret/@example.invalid/a.json",
	} {
		if _, err := New(Options{Locations: []string{location}}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", location, err)
		}
	}
}

func TestBadSchemasAreErrors(t *testing.T) {
	for content, want := range map[string]string{
		"":                         "not JSON",
		"<html>":                   "not JSON",
		`{"type": "thing"}`:        "not a usable JSON Schema",
		`{"$ref": "missing.json"}`: "missing.json",
	} {
		dir := writeFiles(t, map[string]string{"widget.json": content})
		expectFailure(t, newStore(t, t.TempDir(), dir+"/{{.ResourceKind}}.json"), dir+"/widget.json", want)
	}
}

func TestLocalReference(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"kinds/widget.json": `{"$ref": "../shared.json#/definitions/widget"}`,
		"shared.json":       `{"definitions": {"widget": ` + needsSpec + `}}`,
	})
	expectNeedsSpec(t, newStore(t, t.TempDir(), dir+"/kinds/{{.ResourceKind}}.json"))
}

func TestKubeconformsDefaultFolderIsTheLastResort(t *testing.T) {
	expectNeedsSpec(t, newStore(t, "", writeFiles(t, map[string]string{"master-standalone-strict/widget-shop-v1.json": needsSpec})))
	expectNeedsSpec(t, newStore(t, "", writeFiles(t, map[string]string{
		"master-standalone-strict/widget-shop-v1.json": "{}", "v1.37.0-standalone/widget-shop-v1.json": needsSpec,
	})))
}
