package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdkit/crdkit/internal/testkit"
)

// enter makes a folder of files and moves into it.
func enter(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	testkit.WriteTree(t, ".", files)
}

func list(t *testing.T, opts Options, paths ...string) []*File {
	t.Helper()
	files, err := List(t.Context(), paths, opts)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestList(t *testing.T) {
	enter(t, map[string]string{
		"app/b.yaml": "", "app/a/z.yaml": "", "app/.c.yaml": "", "app/.git/HEAD": "", "app/.ci/x/y.yaml": "",
		"chart/Chart.yaml": "", "chart/values.yaml": "", "chart/templates/a.yaml": "", "chart/crds/a.yaml": "",
		"plain/templates/a.yaml": "",
		"links/a.yaml":           "-> z.yaml", "links/b.yaml": "-> ../app/b.yaml", "links/broken": "-> gone", "links/z.yaml": "",
		"links/in": "-> ../app/a", "links/in2": "-> ../app/a", "links/self": "-> .", "links/up": "-> ..",
		"ping/to": "-> ../pong", "pong/to": "-> ../ping",
	})
	// A skipped entry is marked with "!".
	for _, tt := range []struct{ paths, exclude, want string }{
		{"./app/", "", "app/.c.yaml app/.ci! app/a/z.yaml app/b.yaml"},
		{"app/b.yaml - app/a app/a/../b.yaml - app/a", "", "app/b.yaml - app/a/z.yaml"},
		{"app/.ci", "", "app/.ci/x/y.yaml"},
		{"chart plain", "", "chart/Chart.yaml! chart/crds/a.yaml chart/templates! chart/values.yaml! plain/templates/a.yaml"},
		{"chart/templates", "", "chart/templates!"},
		{"chart chart/values.yaml", "crds", "chart/Chart.yaml! chart/crds! chart/templates! chart/values.yaml"},
		{"links", "", "links/a.yaml! links/b.yaml links/broken! links/in/z.yaml links/in2! links/self! links/up! links/z.yaml"},
		{"links/in", "", "links/in/z.yaml"},
		{"ping", "", "ping/to/to!"},
		{"app", ".* z.*", "app/.c.yaml! app/.ci! app/a/z.yaml! app/b.yaml"},
		{"app", ".c* a/*.yaml ./app/b.yaml", "app/.c.yaml! app/.ci! app/a/z.yaml! app/b.yaml!"},
		{"plain", "**/templates/", "plain/templates!"},
		{"app/a/z.yaml app/b.yaml", "a", "app/a/z.yaml! app/b.yaml"},
	} {
		var got []string
		for _, f := range list(t, Options{Stdin: strings.NewReader(""), Exclude: strings.Fields(tt.exclude)}, strings.Fields(tt.paths)...) {
			if got = append(got, f.Path); f.Skip != "" {
				got[len(got)-1] += "!"
			}
		}
		if diff := cmp.Diff(strings.Fields(tt.want), got); diff != "" {
			t.Errorf("%s without %q: %s", tt.paths, tt.exclude, diff)
		}
	}
	if files := list(t, Options{}, "plain", "app/a/z.yaml"); files[0].Relative != "templates/a.yaml" || files[1].Relative != "z.yaml" {
		t.Errorf("relative paths %q and %q", files[0].Relative, files[1].Relative)
	}
}

func TestListErrors(t *testing.T) {
	enter(t, map[string]string{"a.yaml": configMap})
	if _, err := List(t.Context(), []string{"gone"}, Options{}); !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "gone") {
		t.Errorf("missing path: %v", err)
	}
	if _, err := List(t.Context(), []string{"."}, Options{Exclude: []string{"[a"}}); err == nil || !strings.Contains(err.Error(), "[a") {
		t.Errorf("bad pattern: %v", err)
	}
	file := list(t, Options{}, "a.yaml")[0]
	_ = os.Remove("a.yaml")
	if _, err := file.Documents(); err == nil || !strings.Contains(err.Error(), "a.yaml") {
		t.Errorf("file removed after listing: %v", err)
	}
}

func TestCancelWhileWaitingForInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	go func() {
		_, _ = writer.Write([]byte("kind"))
		cancel()
	}()
	if _, err := List(ctx, []string{"-"}, Options{Stdin: reader}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPipeCanBeReadTwice(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no /dev/fd")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	_, _ = writer.WriteString(configMap)
	_ = writer.Close()
	file := list(t, Options{}, fmt.Sprintf("/dev/fd/%d", reader.Fd()))[0]
	if got := summarize(objectsOf(t, file, file)); got != "1 ConfigMap/tea; 1 ConfigMap/tea" {
		t.Errorf("got %s", got)
	}
}

func TestFolderRules(t *testing.T) {
	const skipped, tea = "1 / skipped", "1 ConfigMap/tea"
	const kustomization = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
	for _, tt := range []struct{ name, text, want string }{
		{"A.YAML", configMap, tea},
		{"a.json", jsonNamespace, "1 Namespace/shop"},
		{"a.yaml.txt", configMap, tea},
		{"deploy", "# tea\n---\nmetadata: {name: tea}\nkind: ConfigMap\napiVersion: v1\n", "3 ConfigMap/tea"},
		{"broken.txt", configMap + "a: b: c\n", tea + " syntax()@5"},
		{"merged.yaml", "<<: {apiVersion: v1, kind: Pod}\n", "1 Pod/"},
		{"no-kind.yaml", "apiVersion: v1\nmetadata: {name: a}\n", "1 /a missing-type(kind)@1"},
		{"slipped.yaml", "apiVersion: v1\n kind: Pod\n", "1 / syntax()@2"},
		{"dedent.yaml", "  apiVersion: v1\nkind: Pod\n", "1 / missing-type(kind)@1 syntax()@2"},
		{"mixed.yaml", "a: b\n---\n" + configMap + "---\n[\n", "1 / skipped; 3 ConfigMap/tea; 8 / syntax()@8"},
		{"utf16.yaml", strings.Join(strings.Split(configMap, ""), "\x00"), tea + " encoding()@1"},
		{"template.yaml", configMap + "a: {{ b }}\n", "1 / skipped"},
		{"alert.yaml", configMap + "a: {{ $labels.b }}\n", tea + " syntax()@5"},
		{"flux/kustomization.yaml", "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n", "1 Kustomization/"},

		{"empty.yaml", "", skipped},
		{"settings.yaml", "kind: Deployment\nreplicas: 2\n", skipped},
		{"several.yaml", "a: {kind: A, apiVersion: v1}\n---\nb: c\n---\nd: e\n", skipped},
		{"not-yaml.yaml", "a:\n- kind: {{ b }} : :\n", skipped},
		{"package.json", `{"name": "site", "a": {"kind": "b", "apiVersion": "c"}}`, skipped},
		{"README.md", "# Example\n\n" + configMap, skipped},
		{"notes.txt", "Apply this one\n---\n" + configMap, skipped},
		{"install", "#!/bin/sh\ncat <<EOF\n" + configMap + "EOF\n", skipped},
		{"Makefile", "apply:\n\tcat <<EOF\n" + configMap, skipped},
		{"a.go", "package a\n\nconst a = `\n" + configMap + "`\n", skipped},
		{"a.yaml.j2", configMap, skipped},
		{"a.yaml.txt", configMap + "a: {{ b }}\n", skipped},
		{"program", "\x7fELF\x00\n" + configMap, skipped},
		{"kustomization.yaml", "resources: [a.yaml]\n", skipped},
		{"kustomization.yaml", kustomization, "1 Kustomization/ skipped"},
		{"local.yaml", configMap + "  annotations: {config.kubernetes.io/local-config: 'true'}\n", tea + " skipped"},
		{"sent.yaml", configMap + "  annotations: {config.kubernetes.io/local-config: 'false'}\n", tea},
	} {
		t.Run(tt.name, func(t *testing.T) {
			enter(t, map[string]string{tt.name: tt.text})
			if got := summarize(objectsOf(t, list(t, Options{}, ".")...)); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
			if got := summarize(objectsOf(t, list(t, Options{}, tt.name)...)); strings.Contains(got, "skipped") {
				t.Errorf("when named: %s", got)
			}
		})
	}
}
