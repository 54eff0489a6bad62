package fix_test

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/crd/lint"
	"github.com/crdkit/crdkit/internal/lsp/fix"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/text/hint"
)

var change = regexp.MustCompile(`(?s)«(.*?)→(.*?)»`)

// findings writes files to the working folder, and returns what check and lint say of them.
func findings(t *testing.T, files map[string]string, options check.Options) (all []report.Finding) {
	for name, text := range files {
		WriteFile(t, name, text)
	}
	options.Repositories = []string{"https://git.example/shop"}
	objects := Must(check.Run(t.Context(), []string{"."}, options))(t).Objects
	if files["crd.yaml"] != "" {
		linted, _, err := lint.Run(t.Context(), []string{"crd.yaml"}, lint.Options{})
		Check(t, err)
		objects = append(objects, linted...)
	}
	for _, object := range objects {
		for _, f := range object.Findings {
			f.File = cmp.Or(f.File, object.File)
			all = append(all, f)
		}
	}
	return all
}

func TestEachFixRemovesItsFinding(t *testing.T) {
	cases := map[string]map[string]string{}
	for _, file := range Must(txtar.ParseFile("testdata/cases.txtar"))(t).Files {
		name, path, _ := strings.Cut(file.Name, "/")
		if cases[name] == nil {
			cases[name] = map[string]string{}
		}
		cases[name][path] = string(file.Data)
	}
	for name, marked := range cases {
		var options check.Options
		if name == "json-schema" {
			options.SchemaLocations = []string{"schemas/{{.ResourceKind}}.json"}
		}
		t.Run(name, func(t *testing.T) { testCase(t, marked, options) })
		windows := maps.Clone(marked)
		for path, text := range marked {
			if strings.Contains(text, "«") && !strings.HasPrefix(path, "templates/") {
				windows[path] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
			}
		}
		t.Run(name+" with a BOM and CRLF", func(t *testing.T) { testCase(t, windows, options) })
	}
}

func testCase(t *testing.T, marked map[string]string, options check.Options) {
	t.Chdir(t.TempDir())
	files, want := map[string]string{}, map[string]string{}
	for path, text := range marked {
		files[path], want[path] = change.ReplaceAllString(text, "$1"), change.ReplaceAllString(text, "$2")
	}
	found := findings(t, files, options)
	if len(found) == 0 {
		t.Fatal("there is no finding")
	}
	// One at a time, as in an editor, since a mistake may hide another.
	for range 50 {
		i := slices.IndexFunc(found, func(f report.Finding) bool { return len(fix.For(f, []byte(files[f.File]))) > 0 })
		if i < 0 {
			break
		}
		fixed := found[i]
		text := files[fixed.File]
		for _, edit := range slices.Backward(fix.For(fixed, []byte(text))[0].Edits) {
			text = text[:edit.Start] + edit.Text + text[edit.End:]
		}
		files[fixed.File] = text
		if again := fix.For(fixed, []byte(text)); len(again) > 0 {
			t.Errorf("%s is fixed, and is offered %v again", fixed.Err(""), again)
		}
		found = findings(t, files, options)
		if slices.ContainsFunc(found, func(f report.Finding) bool {
			return f.File == fixed.File && f.Line == fixed.Line && f.Field == fixed.Field && f.Message == fixed.Message
		}) {
			t.Fatalf("%s is still there in:\n%s", fixed.Err(""), text)
		}
	}
	if difference := gocmp.Diff(want, files); difference != "" {
		t.Error(difference)
		for _, f := range found {
			t.Logf("left: column %d: %s", f.Column, f.Err(""))
		}
	}
}

func TestNoFixUnlessTheTextIsWhatTheFindingIsAbout(t *testing.T) {
	for text, finding := range map[string]report.Finding{
		"replicaz: 1":           {Rule: "unknown-field", Field: "spec.replica", Hint: hint.DidYouMean("replicas")},
		"# replica: 1":          {Rule: "unknown-field", Field: "spec.replica", Hint: hint.DidYouMean("replicas")},
		"replica: 2":            {Rule: "unknown-field", Field: "spec.replica", Hint: hint.DidYouMean("replicas"), Excerpt: "replica: 1"},
		"kind: {{ .Values.k }}": {Rule: "not-served", Field: "kind", Hint: hint.DidYouMean("Pod")},
		"name: *name":           {Rule: "broken-reference", Field: "name", Message: "Secret tsl is not in the input", Hint: hint.DidYouMean("tls")},
		"port: ${PORT}":         {Hint: hint.QuoteValue("80")},
		"port: '${PORT}'":       {Hint: hint.RemoveQuotes},
		"a: {{ toYaml .a }}":    {Hint: hint.QuoteInTemplate},
		"count: [1]":            {Hint: hint.QuoteOrGoTemplate},
		"":                      {Hint: hint.Quote},
	} {
		finding.Line, finding.Column = 1, 1
		if fixes := fix.For(finding, []byte(text)); len(fixes) > 0 {
			t.Errorf("%q is offered %v", text, fixes)
		}
	}
}

func TestEachFixRemovesAMisspeltDownload(t *testing.T) {
	NeedProgram(t, "git")
	s := remotetest.New(t)
	content := remotetest.Files{"kustomization.yaml": "configMapGenerator: [{name: a, namespace: a}]\n"}
	Check(t, s.AddChart(remotetest.Files{"Chart.yaml": "{apiVersion: v2, name: nginx, version: 1.0.0}"}))
	Must(s.AddArtifact("shop", "stable", content))(t)
	Must(s.Commit("shop", content))(t)
	marked := string(Must(os.ReadFile("testdata/downloads.txt"))(t))
	marked = strings.NewReplacer("$CHARTS", s.Charts, "$REGISTRY", s.Registry, "$GIT", s.URL+"/git").Replace(marked)
	testCase(t, map[string]string{"a.yaml": marked}, check.Options{Fetch: true})
}
