package cursor

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

func describe(c Cursor) string {
	if c.Role == Nothing {
		return "nothing"
	}
	return fmt.Sprintf("%s %s %q", [...]string{Key: "key", Value: "value", Block: "block"}[c.Role], c.Node.Field(), c.Text)
}

func atMarker(marked string) Cursor {
	before, rest, _ := strings.Cut(marked, "‸")
	return At([]byte(before+rest), len(before))
}

func TestAt(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"‸", `key  ""`},
		{"a:\n  b‸c: 1", `key a.bc "bc"`},
		{"a:\n  b: é‸x # note", `value a.b "éx"`},
		{"a:\n  b: x # no‸te", "nothing"},
		{"a:\n  # no‸te", "nothing"},
		{"a:\n  b: 1\n  ‸\n  c: 2", `key a. ""`},
		{"a:\n  b: 1\n‸\n  c: 2", `key  ""`},
		{"a:\n  wo‸\n  c: 2", `key a.wo "wo"`},
		{"a:‸", `value a ""`},
		{"a: ‸ # note", `value a ""`},
		{"a: \"x: ‸y\"", `value a "x: y"`},
		{"a: http://x‸", `value a "http://x"`},
		{"'a b‸': 1", `key a b "a b"`},
		{"a:\n- x\n- ‸\nb: 1", `value a[1] ""`},
		{"a:\n- x: 1\n  ‸\nb: 1", `key a[0]. ""`},
		{"a:\n- x: 1\nb‸: 1", `key b "b"`},
		{"a:\n  - - x\n    - y: z‸", `value a[0][1].y "z"`},
		{"a: &anchor\n  b‸: 1", `key a.b "b"`},
		{"a: {b: 1, ‸}", `key a. ""`},
		{"a: {b: [x, y‸], c: 1}", `value a.b[1] "y"`},
		{"a: [{b: ‸}]", `value a[0].b ""`},
		{"a: [\n  x,\n  ‸\n]", `value a[1] ""`},
		{"{\n\"a\": {\n\"b‸\": 1}}", `key a.b "b"`},
		{"a: [x, {y\nb:\n  c‸", `key b.c "c"`},
		{"a: \"open\nb:\n  c‸", `key b.c "c"`},
		{"a: long\n  text‸", "nothing"},
		{"a: |\n  x: ‸1\nb: 2", `block a "  x: 1"`},
		{"a: |\n  x\n  ‸\nb: 2", `block a "  x\n  "`},
		{"a: |\n  x\n‸\nb: 2", `key  ""`},
		{"a: |\n{{ if .x }}\n  y‸\nb: 2", `block a "{{ if .x }}\n  y"`},
		{"a:\n{{- if .x }}\n  b: {{ .y }}\n{{- end }}\n  c‸", `key a.c "c"`},
		{"a: {{ .Val‸ues }}", "nothing"},
		{"{{/*\na‸\n*/}}", "nothing"},
		{"a:\n  {{- include \"x\" (dict\nb: 1) }}\n  c‸", `key a.c "c"`},
		{"a:\n  b: 1\n---\n  c‸", `key c "c"`},
		{"a: 1\n‸---\n", "nothing"},
	} {
		for _, text := range []string{test.text, "\ufeff" + test.text, strings.ReplaceAll(test.text, "\n", "\r\n")} {
			if got := strings.ReplaceAll(describe(atMarker(text)), `\r`, ""); got != test.want {
				t.Errorf("%q: got %s, want %s", text, got, test.want)
			}
		}
	}
}

func TestKindIsThatOfTheDocument(t *testing.T) {
	c := atMarker("kind: A\n---\napiVersion: 'v1'\n‸\nkind: B # note\n---\nkind: C\n")
	if c.APIVersion != "v1" || c.Kind != "B" {
		t.Errorf("got %q, %q", c.APIVersion, c.Kind)
	}
}

func TestInside(t *testing.T) {
	c := atMarker("patches:\n- patch: |-\n    kind: A\n    ---\n    kind: B\n    spec:\n      re‸\n  target: {}\n").Inside()
	if got, want := describe(c), `key spec.re "re"`; got != want || c.Kind != "B" {
		t.Errorf("got %s in %s, want %s in B", got, c.Kind, want)
	}
}

func TestEveryOffsetOfAnyText(t *testing.T) {
	pieces := []string{"a", "b: ", " ", "  ", "\n", "\r\n", "\r", "\t", ":", "- ", "-", "#", "\"", "'", "\\", "[", "]", "{", "}", ",", "{{", "}}", "/*", "*/", "|\n ", "---", "&a", "é", "\xff", "\ufeff"}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "pieces"), "")
			for offset := -1; offset <= len(text)+1; offset++ {
				outer := At([]byte(text), offset)
				for _, c := range []Cursor{outer, outer.Inside()} {
					if c.Role != Nothing && (c.Span.Start < 0 || c.Span.End > len(text) || !c.Span.Touches(offset) || c.Text != text[c.Span.Start:c.Span.End]) {
						t.Fatalf("at %d of %q: %+v", offset, text, c)
					}
				}
			}
		}
	})
}
