package lsp

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
)

func TestUnsavedTextReachesAllThatUsesIt(t *testing.T) {
	e := startEditor(t, foundry())
	for _, test := range []struct {
		name, text string
		want       []string
	}{
		{"plain.yaml", badMap, []string{"plain.yaml:4 unknown-field"}},
		{"new/unsaved.yaml", badMap, []string{"new/unsaved.yaml:4 unknown-field"}},
		{"east/heat.yaml", furnace("20"), []string{"east/heat.yaml:4 invalid-value"}},
		{"chart/values.yaml", "\nheat: 20\n", []string{"chart/values.yaml:2 invalid-value"}},
		{"chart/templates/furnace.yaml", furnace("{{ .Values.heat }}") + "fuel: coal\n", []string{"chart/templates/furnace.yaml:5 unknown-field"}},
		{"crd.yaml", furnaceCRD(1), []string{"chart/values.yaml:1 invalid-value", "east/heat.yaml:4 invalid-value"}},
		{"crd.yaml", furnaceCRD(9) + lostColumn, []string{"crd.yaml:13 printer-column"}},
	} {
		e.open(test.name, test.text)
		e.expect(test.want...)
		e.close(test.name)
		e.expect()
	}
}

func TestADiagnosticHasItsHintAppsAndRelatedLocations(t *testing.T) {
	e := startEditor(t, foundry())
	e.open("base/furnace.yaml", furnace("1")+"haet: 1\n")
	got := e.diagnostics("base/furnace.yaml")
	if len(got) != 1 || got[0].Severity != protocol.DiagnosticSeverityError || fmt.Sprint(got[0].Message) != "haet: unknown field\ndid you mean \"heat\"?\nbuilt in east, west" {
		t.Errorf("got %+v", got)
	}
	e.open("chart/values.yaml", "heat: 20\n")
	got = e.diagnostics("chart/values.yaml")
	if len(got) != 1 || len(got[0].RelatedInformation) != 1 {
		t.Fatalf("got %+v", got)
	}
	if related := got[0].RelatedInformation[0].Location; related.URI != e.uri("chart/templates/furnace.yaml") || related.Range.Start.Line != 3 {
		t.Errorf("got %+v", related)
	}
}

func TestChangedInTheConfigHidesNothing(t *testing.T) {
	for _, config := range []string{"check: {changed: true}\n", "check: {changed: true, previous: .}\n"} {
		e := startEditor(t, map[string]string{"crdkit.yaml": config, "map.yaml": badMap})
		e.expect("map.yaml:4 unknown-field")
	}
}

func TestAFileThatIsNotAManifestGetsNothing(t *testing.T) {
	for name, params := range map[string]fields{"in a folder": nil, "alone": {"rootUri": nil}} {
		t.Run(name, func(t *testing.T) {
			e := connect(t, writeTree(t, nil))
			e.initialize(params)
			e.open("compose.yaml", "services: {web: {image: a}}\n")
			e.open("playbook.yml", "- hosts: all\n")
			e.open("package.json", `{"name": "a"}`)
			e.open("README.md", badMap)
			e.open("empty.yaml", "")
			e.notify("textDocument/didOpen", fields{"textDocument": fields{"uri": "untitled:1", "languageId": "yaml", "version": 1, "text": badMap}})
			if shown := e.messages(&e.shown); len(shown)+len(e.history) > 0 {
				t.Errorf("got %q and %+v", shown, e.history)
			}
		})
	}
}

func TestWithoutAFolderTheFilesProjectIsFound(t *testing.T) {
	e := connect(t, writeTree(t, map[string]string{
		"project/crdkit.yaml": "check: {crds: ../crd.yaml}\n", "crd.yaml": furnaceCRD(9), "neighbour.yaml": badMap,
	}))
	e.initialize(fields{"rootUri": nil})
	e.open("project/apps/furnace.yaml", furnace("20"))
	e.open("alone.yaml", badMap)
	e.expect("alone.yaml:4 unknown-field", "project/apps/furnace.yaml:4 invalid-value")
}

func TestVendoredCRDsAreFoundFromBelow(t *testing.T) {
	root := writeTree(t, nil)
	Check(t, os.CopyFS(root, os.DirFS("../cli/testdata/format-1/project")))
	gull := string(Must(os.ReadFile(filepath.Join(root, "gull.yaml")))(t))
	WriteFile(t, filepath.Join(root, "apps", "gull.yaml"), "haunt: pier\n"+gull)
	e := connect(t, filepath.Join(root, "apps"))
	e.initialize(nil)
	e.expect("gull.yaml:1 unknown-field")
}

func TestFoldersComeAndGoUnderTheEditorsNames(t *testing.T) {
	e := connect(t, writeTree(t, map[string]string{"real/a.yaml": badMap}))
	if err := os.Symlink("real", filepath.Join(e.root, "link")); err != nil {
		t.Skip(err)
	}
	e.initialize(fields{"rootUri": nil})
	folders := []fields{{"uri": e.uri("link"), "name": "link"}}
	e.notify("workspace/didChangeWorkspaceFolders", fields{"event": fields{"added": folders}})
	e.expect("link/a.yaml:4 unknown-field")
	e.open("link/a.yaml", "\n"+badMap)
	e.expect("link/a.yaml:5 unknown-field")
	e.close("link/a.yaml")
	e.notify("workspace/didChangeWorkspaceFolders", fields{"event": fields{"removed": folders}})
	e.expect()
}

func TestABrokenConfigIsShownOnceAndLeavesNothingStale(t *testing.T) {
	for text, want := range map[string]string{
		"chek: {}\n":                   "chek",
		"rules: {no-such-rule: off}\n": "no-such-rule",
		"kubernetes-version: '1.35'\n": "Restart the server",
	} {
		e := startEditor(t, map[string]string{"a.yaml": badMap})
		e.expect("a.yaml:4 unknown-field")
		e.open("crdkit.yaml", text)
		e.expect()
		e.replace("crdkit.yaml", text+"\n")
		if shown := e.messages(&e.shown); len(shown) != 1 || !mentions(shown, want) {
			t.Errorf("for %q the messages are %q", text, shown)
		}
		e.replace("crdkit.yaml", "")
		e.expect("a.yaml:4 unknown-field")
	}
}

func TestEachPublicationIsForItsVersion(t *testing.T) {
	e := startEditor(t, foundry())
	// The mistake is on the line with the number of the version.
	e.open("a.yaml", "dta: {}\n"+goodMap)
	for i := range 200 {
		if e.change("a.yaml", fields{"range": onLine(0, 0, 0), "text": "\n"}); i%20 == 0 {
			e.settle()
		}
	}
	e.expect("a.yaml:201 unknown-field")
	var last int32
	for _, params := range e.history {
		version, _ := params.Version.Get()
		if version <= last || len(params.Diagnostics) != 1 || int32(params.Diagnostics[0].Range.Start.Line)+1 != version {
			t.Fatalf("after version %d came %+v", last, params)
		}
		last = version
	}
}

// remoteChart returns a server, and a chart that depends on one there. Its values make that one invalid.
func remoteChart(t *testing.T) (*remotetest.Server, map[string]string) {
	s := remotetest.New(t)
	Check(t, s.AddChart(remotetest.Files{
		"Chart.yaml":       "{apiVersion: v2, name: db, version: 1.0.0}",
		"values.yaml":      "name: db\n",
		"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n",
	}))
	return s, map[string]string{
		"chart/Chart.yaml":  "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: 1.x, repository: '" + s.Charts + "'}]}",
		"chart/values.yaml": "db:\n  name: Not_Valid\n",
	}
}

func TestAnEditCancelsOlderWorkUnpublished(t *testing.T) {
	s, tree := remoteChart(t)
	began, cancelled := make(chan struct{}), make(chan struct{})
	s.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		s.Intercept(nil)
		close(began)
		<-r.Context().Done()
		close(cancelled)
	})
	tree["a.yaml"] = badMap
	e := connect(t, writeTree(t, tree))
	e.initialize(fields{"initializationOptions": fields{"fetch": true}})
	<-began
	e.open("a.yaml", goodMap)
	<-cancelled
	e.expect("chart/values.yaml:2 invalid-value")
	if len(e.history) != 1 {
		t.Errorf("published %+v", e.history)
	}
}

func TestOnlyTheEditorTurnsOnTheNetwork(t *testing.T) {
	for name, turnOn := range map[string]func(*editor){
		"pushed": func(e *editor) {
			e.notify("workspace/didChangeConfiguration", fields{"settings": fields{"crdkit": fields{"fetch": true}}})
		},
		"pulled": func(e *editor) {
			e.mutex.Lock()
			e.configuration = fields{"fetch": true}
			e.mutex.Unlock()
			e.notify("workspace/didChangeConfiguration", fields{"settings": nil})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, tree := remoteChart(t)
			schema := s.AddFile("/furnace.json", []byte(`{"type": "object", "properties": {"heat": {"type": "integer", "maximum": 9}}}`))
			tree["crdkit.yaml"] = "check: {fetch: true, schema-location: '" + schema + "'}\n"
			tree["furnace.yaml"] = furnace("20")
			tree["overlay/kustomization.yaml"] = "resources: ['" + s.AddFile("/map.yaml", []byte(goodMap)) + "']\n"
			e := connect(t, writeTree(t, tree))
			e.initialize(fields{"capabilities": fields{"workspace": fields{"configuration": true}}})
			e.expect()
			if logged := e.messages(&e.logged); s.Count("/") != 0 || !mentions(logged, "fetch is off in the editor's settings") {
				t.Fatalf("made %d requests, and logged %q", s.Count("/"), logged)
			}
			turnOn(e)
			Eventually(t, "both findings are shown", func() error { return Holds(len(e.summary()) == 2) })
			if s.Count("/charts/") == 0 || s.Count("/furnace.json") == 0 || s.Count("/map.yaml") == 0 {
				t.Errorf("not all was fetched for %q", e.summary())
			}
		})
	}
}

func TestPositionsCountInTheAgreedEncoding(t *testing.T) {
	const before = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: "é😀"}, `
	ascii := uint32(len(before) - len("é😀"))
	for encoding, width := range map[protocol.PositionEncodingKind]struct{ text, mark uint32 }{"utf-16": {3, 1}, "utf-8": {6, 3}} {
		start, line := ascii+width.text, before+"dätá: {}}"
		end := start + map[bool]uint32{false: 4, true: 6}[encoding == "utf-8"]
		e := connect(t, writeTree(t, map[string]string{"saved.yaml": "\uFEFF" + line + "\r\n"}))
		if got := e.initialize(fields{"capabilities": fields{"general": fields{"positionEncodings": []any{"utf-32", encoding}}}}); got.Capabilities.PositionEncoding != encoding {
			t.Fatalf("the encoding is %s, want %s", got.Capabilities.PositionEncoding, encoding)
		}
		if got := e.diagnostics("saved.yaml"); len(got) != 1 || got[0].Range != onLine(0, start, end) {
			t.Errorf("%s, on disk: got %+v", encoding, got)
		}
		for text, want := range map[string]protocol.Range{
			line:                            onLine(0, start, end),
			"\uFEFF" + line:                 onLine(0, start+width.mark, end+width.mark),
			"# 😀\r\n\r\n" + line + "\r\n":   onLine(2, start, end),
			"\uFEFF# é\r\n" + line + "\r\n": onLine(1, start, end),
		} {
			e.open("a.yaml", text)
			if got := e.diagnostics("a.yaml"); len(got) != 1 || got[0].Range != want {
				t.Errorf("%s, %q: got %+v, want %v", encoding, text, got, want)
			}
			e.change("a.yaml", fields{"range": want, "text": "binaryData"})
			if got := e.diagnostics("a.yaml"); len(got) > 0 {
				t.Errorf("%s, %q: after the fix got %+v", encoding, text, got)
			}
		}
	}
}

func TestAnotherSpellingOfAURIClearsNothing(t *testing.T) {
	e := startEditor(t, map[string]string{"a b@c.yaml": badMap})
	e.settle()
	address := uri.URI(strings.Replace(string(e.uri("a b@c.yaml")), "/a%20", "/%61%20", 1))
	e.notify("textDocument/didOpen", fields{"textDocument": fields{"uri": address, "languageId": "yaml", "version": 1, "text": "\n" + badMap}})
	e.expect("a b@c.yaml:5 unknown-field")
	if len(e.history[len(e.history)-1].Diagnostics) != 1 {
		t.Errorf("published %+v", e.history)
	}
}
