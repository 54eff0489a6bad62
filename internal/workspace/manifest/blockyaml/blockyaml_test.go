package blockyaml

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	kubectlyaml "go.yaml.in/yaml/v2"
	"pgregory.net/rapid"
	kubejson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

// sentByKubectl is the value that the server reads. Repeated keys and text after the document are errors.
func sentByKubectl(text []byte) (value any, err error) {
	body, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	decoder := kubectlyaml.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(new(any)) == nil && !errors.Is(decoder.Decode(new(any)), io.EOF) {
		return nil, errors.New("text follows the document")
	}
	err = kubejson.UnmarshalCaseSensitivePreserveInts(body, &value)
	return value, err
}

var someFields = Fields{"a": nil, "b": {"a": nil, "c": {}}}

// only copies the named fields of a value.
func only(value any, fields Fields) any {
	if fields == nil {
		return value
	}
	switch v := value.(type) {
	case []any:
		items := []any{}
		for _, item := range v {
			items = append(items, only(item, fields))
		}
		return items
	case map[string]any:
		entries := map[string]any{}
		for key, inner := range fields {
			if entry, ok := v[key]; ok {
				entries[key] = only(entry, inner)
			}
		}
		return entries
	}
	return value
}

// compare fails if the scanner takes a text and reads it otherwise than kubectl.
func compare(t interface{ Fatalf(string, ...any) }, text string) (taken bool) {
	picked, wasPicked := Pick([]byte(text), someFields)
	got, taken := Parse([]byte(text))
	if !taken {
		return false
	}
	want, err := sentByKubectl([]byte(text))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%q\ngot  %#v\nwant %#v (%v)", text, got, want, err)
	}
	if !wasPicked || !reflect.DeepEqual(only(picked, someFields), only(want, someFields)) {
		t.Fatalf("%q\npicked %#v (%t)\nfrom   %#v", text, picked, wasPicked, want)
	}
	return true
}

var usual = []string{
	"# only a comment\n",
	"a: 1\nb:\n  a: x y # note\n\n  # note\n  c:\n  - d: 2\n    e:\n  -\n  - - f\n    - g\nh:\n    - i\n",
	"  a : b\n  'c d': \"e\"\n  \"f\":\n    g\n",
	"a: [yes, No, ~, null, 0, -12, +3, 017, 08, 0o17, 0x1F, 1.5, 1.0, -0.0, 1e3, .5, 1e999, 1.2.3, 100m, 2030-01-31, 1:30, -, --x]\n",
	"a: http://x/#y\nb: :80\nc: ?d\ne: grün ☕\nf: it's \"g\" [h], {i}\n",
	"a: one\n  two\n\n  - three\nb: 1\n  2\n",
	"a: 'it''s \n  long\n\n  # text'\nb: \"\\n\\t\\\"\\\\ \\x41\\u00e9\\U0001F375 \\\n  \\ c\"\n",
	"a: |\n  one\n\n   two\n  \tthree\n\nb: |-\n\n  # text\n # note\nc: |+\n  d\n\ne: |2\n    f\ng: |\n",
	"- >\n  one\n  two\n\n  three\n    four\n  five\n- >- # note\n  a\n   \n- >+\n\n",
	"a: {}\nb: {a: [], 'c': [1, {d: e},], \"f\":2}\nc: [\n  g, # note\n  h\n]\n",
	"{\n\"a\": [true, null]\n}\n",
	"c: 'ends in a space '\nd: e,\nb:\n  d: \"f\\\\\"\n  a: 1\n",
}

var unusual = []string{
	"a: &x 1\nb: *x\n", "a: !!str 1\n", "a: 1\na: 2\n", "a: {b: 1, b: 2}\n", "<<: {a: 1}\n", "80: a\n", "on: a\n", "? a\n: b\n",
	"a: .inf\n", "a: 1_000\n", "a: 0b-1\n", "a: 9223372036854775808\n", "a: 1e21\n", "a:\tb\n", "a: b\r\n", "a: b\u2028c\n", "a: \x7f\n",
	"a: \xff\n", "\ufeffa: b\n", "a: b", "a: b: c\n", "a: - b\n", "a: 1\n b: 2\n", " a: 1\nb: 2\n", "a: 1\n...\n", "--- a: 1\n", "a: 'b\n",
	"a: [b\n", "a: [b: c]\n", "a: \"\\ud800\"\n", "a: |0\n b\n", "a: |\n \tb\n", "a: {{ b }}\n", strings.Repeat("k", 1025) + ": a\n",
	strings.Repeat("- ", maxDepth+1) + "a\n", strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1) + "\n",
}

func TestTakesTheUsual(t *testing.T) {
	for _, text := range usual {
		if !compare(t, text) {
			t.Errorf("gave up on %q", text)
		}
	}
}

func TestGivesUpOnTheUnusual(t *testing.T) {
	for _, text := range unusual {
		if got, ok := Parse([]byte(text)); ok {
			t.Errorf("got %#v from %q", got, text)
		}
	}
}

func TestPickPassesOverWhatItDoesNotNeed(t *testing.T) {
	got, _ := Pick([]byte("x: &x\n- !tag 1\nb:\n  d: *x\n  a: 1\n"), someFields)
	if want := map[string]any{"b": map[string]any{"a": int64(1)}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPickTakesNoKeyFromQuotesOrBrackets(t *testing.T) {
	for _, text := range []string{"x: \"\\\"\na: 1\nz: y\"\n", "x:\n  y: 'it''s\na: 1\nz: y'\n", "x: {\na: 1,\nz: y}\n"} {
		if got, ok := Pick([]byte(text), someFields); ok {
			t.Errorf("got %v from %q", got, text)
		}
	}
}

var pieces = []string{
	" ", "  ", "\n", "\n ", "\n  ", "\n    ", "\t", "- ", "-", ": ", ":", "? ", "#", " # c", "'", `"`, `\`, "[", "]", "{", "}", ",",
	"|", ">", "+", "1", "0", ".", "e", "_", "a", "a: ", "b:", "no", "---", "...", "&", "*", "!", "%", "é", "\u0085",
}

func TestSameAsKubectl(t *testing.T) {
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range usual {
			for range 3 {
				at := int(rapid.Uint32().Draw(t, "place") * 2654435761 % uint32(len(text)))
				end := min(at+rapid.IntRange(0, 2).Draw(t, "replaced"), len(text)-1)
				text = text[:at] + rapid.SampledFrom(pieces).Draw(t, "piece") + text[end:]
				outcomes[compare(t, text)]++
			}
		}
	})
	if min(outcomes[true], outcomes[false]) < 500 {
		t.Errorf("the outcomes are lopsided: %v", outcomes)
	}
}

// FuzzSameAsKubectl tries each input as text, and as a list of pieces, which is more often YAML.
func FuzzSameAsKubectl(f *testing.F) {
	for _, text := range append(usual, unusual...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		compare(t, text+"\n")
		var joined strings.Builder
		for _, c := range []byte(text) {
			joined.WriteString(pieces[int(c)%len(pieces)])
		}
		compare(t, joined.String()+"\n")
	})
}
