package lsp

import (
	"reflect"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// The texts here have CRLF, and a character that is four bytes and two UTF-16 units.

func TestCompletionAndHoverAreInTheEditorsUnits(t *testing.T) {
	e := startEditor(t, foundry())
	e.open("new.yaml", "apiVersion: v1\r\nkind: Pod\r\nspec: {containers: [{image: 😀, na}]}\r\n")
	var items []protocol.CompletionItem
	Check(t, e.call("textDocument/completion", e.at("new.yaml", 2, 34), &items))
	if want := (&protocol.TextEdit{Range: onLine(2, 32, 34), NewText: "name: "}); len(items) == 0 || !reflect.DeepEqual(items[0].TextEdit, want) {
		t.Fatalf("got %+v, want %+v first", items, want)
	}

	e.replace("new.yaml", "apiVersion: v1\r\nkind: Pod\r\nspec: {containers: [{image: 😀, name: a}]}\r\n")
	var hover protocol.Hover
	Check(t, e.call("textDocument/hover", e.at("new.yaml", 2, 33), &hover))
	if text := hover.Contents.(*protocol.MarkupContent).Value; *hover.Range != onLine(2, 32, 36) || !strings.Contains(text, "Name of the container") {
		t.Errorf("got %q at %v", text, hover.Range)
	}
}

func TestAQuickFixIsForOneVersionIfTheEditorCanTell(t *testing.T) {
	for _, versioned := range []bool{false, true} {
		e := connect(t, writeTree(t, nil))
		e.initialize(fields{"capabilities": fields{"workspace": fields{"workspaceEdit": fields{"documentChanges": versioned}}}})
		e.open("map.yaml", "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {annotations: {a: 😀}, name: a, lables: {}}\r\n")
		ask := func(line uint32, only ...string) (actions []protocol.CodeAction) {
			params := fields{"textDocument": fields{"uri": e.uri("map.yaml")}, "range": onLine(line, 0, 0), "context": fields{"diagnostics": []fields{}, "only": only}}
			Check(t, e.call("textDocument/codeAction", params, &actions))
			return actions
		}
		actions := ask(2)
		if len(actions) != 1 || len(ask(1)) != 0 || len(ask(2, "refactor")) != 0 {
			t.Fatalf("got %+v, want one fix, on its line only", actions)
		}
		got := actions[0].Edit.Changes[e.uri("map.yaml")]
		if versioned {
			change := actions[0].Edit.DocumentChanges[0].(*protocol.TextDocumentEdit)
			if got = append(got, *change.Edits[0].(*protocol.TextEdit)); *change.TextDocument.Version != 1 {
				t.Errorf("the fix is for version %d", *change.TextDocument.Version)
			}
		}
		if want := []protocol.TextEdit{{Range: onLine(2, 42, 48), NewText: "labels"}}; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestADefinitionMayBeInAFileThatIsNotOpen(t *testing.T) {
	e := startEditor(t, foundry())
	e.open("east/kustomization.yaml", "# 😀\r\nresources: [../base]\r\n")
	var got []protocol.Location
	Check(t, e.call("textDocument/definition", e.at("east/kustomization.yaml", 1, 16), &got))
	if want := []protocol.Location{{URI: e.uri("base/kustomization.yaml")}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFileThatIsNotOpenOrNotAManifestGetsNoHelp(t *testing.T) {
	e := startEditor(t, foundry())
	e.open("compose.yaml", "services:\n  web:\n    image: a\n")
	for _, name := range []string{"plain.yaml", "compose.yaml"} {
		for _, method := range []string{"completion", "hover", "definition"} {
			e.ask("textDocument/"+method, e.at(name, 2, 6))
			if r := e.response(); r.Err() != nil || string(r.Result()) != "null" && string(r.Result()) != "[]" {
				t.Errorf("%s in %s: got %s, %v", method, name, r.Result(), r.Err())
			}
		}
	}
}
