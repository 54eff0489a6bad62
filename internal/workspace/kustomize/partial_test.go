package kustomize_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
)

// forbiddenURL is the address of a server that fails the test if it is asked for anything.
func forbiddenURL(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the build asked for %s", r.URL)
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheRestIsBuilt(t *testing.T) {
	url := forbiddenURL(t)
	const both = "resources: [tug.yaml, mill.yaml]\n"
	remotePatch := "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\npath: " + url + "/p.yaml\n"
	remote := "it uses the remote " + url
	for name, c := range map[string]struct {
		files              tree
		missing, uncertain string
		errors             int
	}{
		"remote base":   {files: tree{top: "resources: [tug.yaml, " + url + "/a.yaml, mill.yaml]"}, missing: remote + "/a.yaml"},
		"with password": {files: tree{top: both + "bases: [" + strings.Replace(url, "://", "://me:hush@", 1) + "/a.yaml]"}, missing: remote + "/a.yaml"},
		"remote in a base": {
			files:   tree{top: "resources: [tug.yaml, base]", "base/mill.yaml": deployment, "base/" + top: "resources: [mill.yaml, " + url + "/a.yaml]"},
			missing: remote + "/a.yaml",
		},
		"patch for a remote object": {
			files:   tree{top: both + "bases: [" + url + "/a.yaml]\npatches: [{path: p.yaml}]", "p.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: far}}"},
			missing: remote + "/a.yaml",
		},
		"patches in a base for remote objects": {
			files: tree{
				top: both + "bases: [base]", "base/" + top: "resources: [" + url + "/a.yaml]\npatches: [{path: a.yaml}, {path: b.yaml}]",
				"base/a.yaml": service, "base/b.yaml": deployment,
			},
			missing: remote + "/a.yaml",
		},
		"remote patch":          {files: tree{top: both + "patches: [{path: " + url + "/p.yaml, target: {kind: Service}}]"}, missing: remote + "/p.yaml", uncertain: "Service"},
		"remote component":      {files: tree{top: both + "components: [" + url + "/c]"}, missing: remote + "/c", uncertain: "Service Deployment"},
		"remote data":           {files: tree{top: both + "configMapGenerator: [{name: a, files: [k=" + url + "/k]}]"}, missing: remote + "/k"},
		"remote in transformer": {files: tree{top: both + "transformers: [t.yaml]", "t.yaml": remotePatch}, missing: remote + "/p.yaml", uncertain: "Service Deployment"},
		"transformer that is data too": {
			files:   tree{top: both + "transformers: [t.yaml]\nconfigMapGenerator: [{name: a, files: [t.yaml], options: {annotations: {config.kubernetes.io/local-config: 'true'}}}]", "t.yaml": remotePatch},
			missing: remote + "/p.yaml", uncertain: "Service Deployment",
		},
		"kustomization that is data too": {
			files:   tree{top: both + "bases: [" + url + "/a.yaml]\nconfigMapGenerator: [{name: a, files: [kustomization.yaml], options: {annotations: {config.kubernetes.io/local-config: 'true'}}}]"},
			missing: remote + "/a.yaml",
		},
		"generator":   {files: tree{top: both + "generators: [g.yaml]", "g.yaml": plugin}, missing: "it uses the plugin Stamp"},
		"transformer": {files: tree{top: both + "transformers: [g.yaml]", "g.yaml": plugin}, missing: "it uses the plugin Stamp", uncertain: "Service Deployment"},
		"function": {
			files:   tree{top: both + "generators: [g.yaml]", "g.yaml": strings.Replace(plugin, "stamp}", "stamp, annotations: {config.kubernetes.io/function: 'exec: {path: ./stamp}'}}", 1)},
			missing: "it uses the plugin Stamp",
		},
		"plugin in a base": {
			files:   tree{top: "resources: [tug.yaml, base]", "base/mill.yaml": deployment, "base/g.yaml": plugin, "base/" + top: "resources: [mill.yaml]\ntransformers: [g.yaml]"},
			missing: "it uses the plugin Stamp", uncertain: "Deployment",
		},
		"chart":            {files: tree{top: both + "helmCharts: [{name: shop, repo: " + url + "}]"}, missing: "it uses the Helm chart shop (remote)"},
		"two bad entries":  {files: tree{top: "resources: [gone.yaml, tug.yaml, bad.yaml, mill.yaml]", "bad.yaml": "a: [b"}, errors: 2},
		"a failing patch":  {files: tree{top: both + `patches: [{target: {kind: Service}, patch: "- {op: remove, path: /spec/none}"}]`}, errors: 1, uncertain: "Service"},
		"error and remote": {files: tree{top: both + "bases: [gone, " + url + "/a.yaml]"}, errors: 1, missing: remote + "/a.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, c.files)
			built, objects := render(t)
			if kinds := kindsOf(objects); built.Status != report.Partial || kinds != "Service Deployment" {
				t.Fatalf("it is %s (%s), with %q", built.Status, built.Reason, kinds)
			}
			if missing := strings.Join(built.Missing, "; "); missing != c.missing || len(built.Findings) != c.errors {
				t.Errorf("got %q and %+v, want %q and %d errors", missing, built.Findings, c.missing, c.errors)
			}
			for i, object := range objects {
				if got := built.Uncertain(i); got != strings.Contains(c.uncertain, object.Kind) {
					t.Errorf("%s: uncertain is %t", object.Kind, got)
				}
			}
		})
	}
}

func TestFetchIsSuggestedOnlyWhereItWouldHelp(t *testing.T) {
	url := forbiddenURL(t)
	const chart = "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: %q}]}"
	for name, c := range map[string]struct {
		files tree
		helps bool
	}{
		"base":             {tree{top: "resources: [tug.yaml, " + url + "/a.yaml]"}, true},
		"chart":            {tree{top: "helmCharts: [{name: shop, repo: " + url + "}]"}, true},
		"chart dependency": {tree{top: "helmCharts: [{name: shop}]", "charts/shop/Chart.yaml": fmt.Sprintf(chart, url)}, true},
		"generator's data": {tree{top: "configMapGenerator: [{name: a, files: [k=" + url + "/k]}]"}, false},
		"plugin":           {tree{top: "generators: [g.yaml]", "g.yaml": strings.Replace(plugin, "Stamp", "remoteStamp", 1)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, c.files)
			if built, _ := render(t); len(built.Missing) == 0 || strings.Contains(built.Hint, "--fetch") != c.helps {
				t.Errorf("%q is missing, and the hint is %q", built.Missing, built.Hint)
			}
		})
	}
}

func TestALinkedKustomizationFetchesNothing(t *testing.T) {
	enter(t, tree{"production.txt": "resources: [tug.yaml, " + forbiddenURL(t) + "/a.yaml]"})
	if err := os.Symlink("production.txt", top); err != nil {
		t.Skip(err)
	}
	if built, objects := render(t); len(built.Missing) != 1 || len(built.Findings) != 0 || kindsOf(objects) != "Service" {
		t.Errorf("it is %s (%s), with %q", built.Status, built.Reason, kindsOf(objects))
	}
}

func TestLocalFileMayLookLikeAnAddress(t *testing.T) {
	enter(t, tree{top: "resources: [tug.yaml]\npatches: [{path: tug@v1/tug.yaml}]", "tug@v1/tug.yaml": service})
	Must(kustomizeBuild("."))(t)
	if built, objects := render(t); built.Status != report.Rendered || kindsOf(objects) != "Service" {
		t.Errorf("it is %s (%s), with %q", built.Status, built.Reason, kindsOf(objects))
	}
}
