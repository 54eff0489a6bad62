package workspace_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type tree map[string]string

func open(t *testing.T, contents tree, options workspace.Options) *workspace.Workspace {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range contents {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	options.Files = files.FromFS(fsys)
	return Must(workspace.Open(t.Context(), []string{"."}, options))(t)
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: yard}\n"
}

func fluxApp(name, path string) string {
	return "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: " + name + ", namespace: flux-system}\n" +
		"spec: {path: " + path + ", sourceRef: {kind: GitRepository, name: flux-system}}\n"
}

// applied lists the objects that are not skipped, as APP:NAME.
func applied(t *testing.T, w *workspace.Workspace) string {
	t.Helper()
	var all []string
	Check(t, w.Scan(t.Context(), func(object *manifest.Object) error {
		if object.Skip == "" {
			all = append(all, object.File.App+":"+object.Name)
		}
		return nil
	}))
	return strings.Join(all, " ")
}

func TestWhichFilesCount(t *testing.T) {
	contents := tree{
		"a.yaml": configMap("a"), "plain": configMap("plain"),
		"a.yaml~": configMap("x"), "a.yaml.orig": configMap("x"), "a.yaml.bak": configMap("x"), "a.yaml.rej": configMap("x"), "a.yaml.disabled": configMap("x"),
		"kind.yaml":     "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n",
		"admin.yaml":    "apiVersion: v1\nkind: Config\nclusters: []\n",
		"manager.yaml":  "apiVersion: config.yard.example/v1\nkind: Configuration\n",
		"template.yaml": configMap("x") + "{{- if .Values.data }}\ndata: {}\n{{- end }}\n",

		"base/kustomization.yaml": "resources: [b.yaml]", "base/b.yaml": configMap("b"), "base/unused.yaml": configMap("unused"),
		"east/kustomization.yaml": "resources: [../base]\nnamePrefix: east-",
	}
	for depth, want := range map[workspace.Depth]string{
		workspace.AllApps:   ":a east:east-b :plain",
		workspace.AsKubectl: ":a east:east-b",
		workspace.NoApps:    ":a :b :unused :plain",
	} {
		if got := applied(t, open(t, contents, workspace.Options{Depth: depth})); got != want {
			t.Errorf("at depth %d: got %q, want %q", depth, got, want)
		}
	}
}

func TestEachFluxRootIsOneCluster(t *testing.T) {
	contents := tree{"apps/a.yaml": configMap("a")}
	for _, name := range []string{"east", "west"} {
		contents["clusters/"+name+"/root.yaml"] = fluxApp("flux-system", "./clusters/"+name)
		contents["clusters/"+name+"/apps.yaml"] = fluxApp("apps", "./apps")
	}
	clusters := map[string][]string{}
	for _, a := range open(t, contents, workspace.Options{}).Apps {
		clusters[a.Cluster] = append(clusters[a.Cluster], a.File)
	}
	if len(clusters) != 2 {
		t.Fatalf("got %q, want two clusters", clusters)
	}
	for _, declared := range clusters {
		if len(declared) != 2 || filepath.Dir(declared[0]) != filepath.Dir(declared[1]) {
			t.Errorf("got %q", clusters)
		}
	}
}

func TestAChainOfAppsStopsAtTheLimit(t *testing.T) {
	contents := tree{}
	for i := range 2 * workspace.MaxDepth {
		contents[fmt.Sprintf("step%02d/next.yaml", i)] = fluxApp(fmt.Sprint("step", i+1), fmt.Sprintf("./step%02d", i+1))
	}
	stopped := slices.ContainsFunc(open(t, contents, workspace.Options{}).Apps, func(a *app.App) bool {
		found, _ := a.FirstError()
		return found.Rule == manifest.RuleLimit
	})
	if !stopped {
		t.Error("no app has the rule limit")
	}
}

func TestAChangeRendersOnlyTheAppsThatItTouched(t *testing.T) {
	contents := tree{
		"east/kustomization.yaml": "resources: [a.yaml]", "east/a.yaml": configMap("a"),
		"west/kustomization.yaml": "resources: [b.yaml]", "west/b.yaml": configMap("b"),
	}
	options := workspace.Options{Cache: new(app.Cache)}
	before := open(t, contents, options)
	contents["west/b.yaml"] = configMap("c")
	after := open(t, contents, options)
	if got := applied(t, after); got != "east:a west:c" {
		t.Fatalf("got %q", got)
	}
	for i, wantReused := range []bool{true, false} {
		old, current := before.Apps[i], after.Apps[i]
		if reused := &old.Documents[0][0] == &current.Documents[0][0]; reused != wantReused || (old.Digest == current.Digest) != wantReused {
			t.Errorf("%s: reused is %t, and the digests are %x and %x", old.Name, reused, old.Digest, current.Digest)
		}
	}
}

func TestWritersGetAllOrNothing(t *testing.T) {
	for want, contents := range map[string]tree{
		"gone.yaml does not exist": {"kustomization.yaml": "resources: [gone.yaml]"},
		"not rendered in full":     {"kustomization.yaml": "resources: [a.yaml, 'https://yard.invalid/a.yaml']", "a.yaml": configMap("a")},
		"is a template":            {"a.yaml": configMap("a") + "{{- if .Values.data }}\ndata: {}\n{{- end }}\n"},
		"name only one of them": {
			"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("a"),
			"east/kustomization.yaml": "resources: [../base]", "west/kustomization.yaml": "resources: [../base]\ncommonAnnotations: {a: b}",
		},
	} {
		_, err := open(t, contents, workspace.Options{Depth: workspace.AsKubectl}).Objects(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheServerIsNotLinked(t *testing.T) {
	for name := range strings.FieldsSeq(string(Must(exec.CommandContext(t.Context(), "go", "list", "-deps", "./...").Output())(t))) {
		if strings.HasPrefix(name, "k8s.io/kubernetes/") || strings.HasPrefix(name, "k8s.io/apiserver/pkg/server") || strings.HasPrefix(name, "go.etcd.io/") {
			t.Errorf("the workspace links %s", name)
		}
	}
}

func TestAppsWithTheSameReasonShareAReview(t *testing.T) {
	w := open(t, tree{"apps.yaml": strings.ReplaceAll(fluxApp("a", "./far")+"---\n"+fluxApp("b", "./far"), "name: flux-system}", "name: other}")}, workspace.Options{})
	const want = "2 Flux Kustomizations (flux-system/a, flux-system/b) were not rendered, each because its path ./far is not in this repository"
	if reviews := w.Reviews(); len(reviews) != 1 || reviews[0].Message != want {
		t.Errorf("got %v, want %s", reviews, want)
	}
}
