package flux_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/flux"
)

// repository holds the text of each file.
type repository map[string]string

func (r repository) write(t *testing.T) (root string) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	WriteTree(t, root, r)
	return root
}

func open(t *testing.T, root string, options workspace.Options) *workspace.Workspace {
	t.Helper()
	t.Chdir(root)
	w, err := workspace.Open(t.Context(), []string{"."}, options)
	Check(t, err)
	return w
}

func appNamed(t *testing.T, w *workspace.Workspace, name string) *app.App {
	t.Helper()
	for _, a := range w.Apps {
		if a.Kind == flux.Kind && a.Declaration.Name == name {
			return a
		}
	}
	t.Fatalf("no app %s among %v", name, w.Report())
	return nil
}

func output(a *app.App) string { return string(bytes.Join(a.Documents, []byte("---\n"))) }

// describe gives an app's status, findings, unknown fields and objects, in that order.
func describe(t *testing.T, a *app.App) string {
	lines := []string{strings.TrimSpace(fmt.Sprint(a.Status, " ", strings.Join(a.Missing, "; ")))}
	for _, f := range a.Findings {
		lines = append(lines, fmt.Sprintf("%s %s:%d %s (%s)", f.Severity, f.File, f.Line, f.Message, f.Hint))
	}
	documents, err := a.Output.Documents()
	Check(t, err)
	for _, document := range documents {
		for _, object := range document.Objects() {
			for _, unknown := range a.Prepare(object).Unknown {
				if !unknown.Reported {
					lines = append(lines, "unknown "+unknown.Field+" "+unknown.Variable)
				}
			}
		}
	}
	return strings.Join(lines, "\n") + "\n" + output(a)
}

// testCase is a repository, and what its Kustomization shop must render to.
type testCase struct {
	files    repository
	settings app.Settings
	// want must match the description, and never must not.
	want, never string
}

func runCases(t *testing.T, cases map[string]testCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got := describe(t, appNamed(t, open(t, c.files.write(t), workspace.Options{Settings: c.settings}), "shop"))
			if !regexp.MustCompile("(?s)"+c.want).MatchString(got) || c.never != "" && regexp.MustCompile(c.never).MatchString(got) {
				t.Errorf("got\n%s\nwant %s\nnever %s", got, c.want, c.never)
			}
		})
	}
}

// declare returns a Kustomization whose path is on line 6. The lines of its spec follow.
func declare(name, path, source string, spec ...string) string {
	return fmt.Sprintf("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s, namespace: flux-system}\nspec:\n  sourceRef: {%s}\n  path: %s\n  %s\n---\n",
		name, source, path, strings.Join(spec, "\n  "))
}

const bootstrap = "kind: GitRepository, name: flux-system"

func shop(spec ...string) string { return declare("shop", "./app", bootstrap, spec...) }

// configMap returns a ConfigMap whose data is on line 4.
func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %q, namespace: flux-system}\ndata: {%s}\n---\n", name, data)
}

func source(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: source.toolkit.fluxcd.io/v1\nkind: %s\nmetadata: {name: %s, namespace: flux-system}\nspec: {%s}\n---\n", kind, name, spec)
}

const (
	encrypted = "'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]'"
	sopsBlock = "sops: {mac: " + encrypted + "}\n"
)
