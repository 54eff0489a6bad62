package argocd_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// repository holds the text of each file. One that starts with "-> " is a symbolic link.
type repository map[string]string

func (r repository) write(t *testing.T) (root string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	root = filepath.Join(root, "checkout")
	WriteTree(t, root, r)
	return root
}

func open(t *testing.T, root string, settings app.Settings) *workspace.Workspace {
	t.Helper()
	t.Chdir(root)
	w, err := workspace.Open(t.Context(), []string{"."}, workspace.Options{Settings: settings})
	Check(t, err)
	return w
}

func objectsOf(t *testing.T, a *app.App) (objects []*manifest.Object) {
	documents, err := a.Output.Documents()
	Check(t, err)
	for _, document := range documents {
		objects = append(objects, document.Objects()...)
	}
	return objects
}

// describe gives each declared app's status and findings, and a line for each scalar of its objects, with where that was written.
func describe(t *testing.T, w *workspace.Workspace) string {
	var out strings.Builder
	for _, a := range w.Apps {
		if a.Declaration == nil {
			continue
		}
		fmt.Fprintf(&out, "%s %s %s [%s]\n", a.Kind, a.Declaration.Name, a.Status, strings.Join(a.Missing, "; "))
		for _, f := range a.Findings {
			fmt.Fprintf(&out, "%s %s %s:%d %s (%s)\n", f.Severity, f.Rule, f.File, f.Line, f.Message, f.Hint)
		}
		for _, object := range objectsOf(t, a) {
			for _, f := range object.Findings {
				fmt.Fprintf(&out, "%s %s:%d\n", f.Rule, f.File, f.Line)
			}
			for node := range object.Node().All() {
				if at := node.Position(); node.IsScalar() {
					fmt.Fprintf(&out, "%s=%s @%s:%d\n", node.Field(), node.Text(), at.File, at.Line)
				}
			}
		}
	}
	return out.String()
}

// testCase is a repository, and what its apps must render to.
type testCase struct {
	files    repository
	settings app.Settings
	// want must match the description, and never must not.
	want, never string
}

func runCases(t *testing.T, cases map[string]testCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got := describe(t, open(t, c.files.write(t), c.settings))
			if !regexp.MustCompile("(?s)"+c.want).MatchString(got) || c.never != "" && regexp.MustCompile(c.never).MatchString(got) {
				t.Errorf("got\n%s\nwant %s\nnever %s", got, c.want, c.never)
			}
		})
	}
}

const url = "https://example.invalid/team/shop.git"

var known = app.Settings{Repositories: []string{"git@example.invalid:team/shop"}}

// declare returns an Application. The lines of its spec start on line 6.
func declare(name string, spec ...string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %q, namespace: argocd}\nspec:\n  destination: {name: in-cluster, namespace: yard}\n  %s\n---\n",
		name, strings.Join(spec, "\n  "))
}

// shop returns an Application whose path is on line 8. The other lines of its source follow.
func shop(path string, source ...string) string {
	return declare("shop", "source:", "  repoURL: "+url, "  path: "+path, "  "+strings.Join(source, "\n    "))
}

// configMap returns a ConfigMap whose data is on line 4.
func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %q}\ndata: {%s}\n", name, data)
}

// withChart adds a chart that shows its values and its release.
func withChart(r repository) repository {
	r["chart/Chart.yaml"] = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"
	r["chart/values.yaml"] = "a: own\nb: own\nc: own\nd: own\ne: own\n"
	r["chart/templates/map.yaml"] = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n  namespace: {{ .Release.Namespace }}\n" +
		"data:\n  all: {{ toJson .Values | quote }}\n  version: {{ .Capabilities.KubeVersion.Version }}\n  has: {{ .Capabilities.APIVersions.Has \"x.example/v1\" | quote }}\n"
	return r
}
