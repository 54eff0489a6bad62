package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const listHead = "apiVersion: v1\nkind: List\nitems:\n"

// streams also seed the fuzzer. says is part of some finding's message or hint.
var streams = []struct{ name, text, want, says string }{
	{"empty", "", "", ""},
	{"empty documents", "# a\n---\n---\nnull\n--- # b\n\n# c\n" + configMap + "---\n\n", "8 ConfigMap/tea", ""},
	{"CRLF", strings.ReplaceAll(configMap+"---\n"+secret, "\n", "\r\n"), "1 ConfigMap/tea; 6 Secret/key", ""},
	{"flow YAML", "{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\n" + secret, "1 Pod/a; 3 Secret/key", ""},
	{"JSON stream", "\n" + jsonNamespace + jsonNamespace + "\n\t" + jsonNamespace, "2 Namespace/shop; 2 Namespace/shop; 3 Namespace/shop", ""},
	{"JSON then YAML", jsonNamespace + "\n---\n" + secret, "1 Namespace/shop; 3 Secret/key", ""},
	{"JSON with a trailing comma is YAML", `{"apiVersion": "v1", "kind": "Pod",}`, "1 Pod/", ""},
	{"marks after separators", "\uFEFF" + configMap + "---\n\uFEFF" + secret, "1 ConfigMap/tea; 6 Secret/key", ""},
	{"end marker", configMap + "...\n# bye\n---\n" + secret, "1 ConfigMap/tea; 8 Secret/key", ""},

	{"list", listHead + "- {apiVersion: v1, kind: Pod}\n\n- apiVersion: v1\n  kind: Node\n", "4 Pod/; 6 Node/", ""},
	{"typed list", "apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n", "4 Pod/a", ""},
	{"nested list", listHead + "- apiVersion: v1\n  kind: List\n  items:\n  - " + jsonNamespace + "\n", "7 Namespace/shop", ""},
	{"JSON list", `{"apiVersion":"v1","kind":"List","items":[` + "\n" + jsonNamespace + ",\n" + jsonNamespace + "]}", "2 Namespace/shop; 3 Namespace/shop", ""},
	{"empty list", listHead, "", ""},
	{"object taken for an empty list", configMap + "items: []\n", "1 ConfigMap/tea skipped", ""},
	{"items that are no list", configMap + "items: 3\n", "1 ConfigMap/tea syntax(items)@5", "must be a list"},
	{"untyped items", listHead + "- 3\n- kind: Pod\n", "4 / missing-type()@4; 5 Pod/ missing-type(apiVersion)@5", "found a number"},

	{"no kind", "apiVersion: v1\nKind: Pod\n", "1 / missing-type(kind)@1", "case-sensitive"},
	{"numeric apiVersion", "kind: Pod\napiVersion: 1\n", "1 Pod/ missing-type(apiVersion)@2", "must be a string"},
	{"prose", "\nhello\n", "2 / missing-type()@2", "found a string"},
	{"JSON array", "[" + jsonNamespace + "]", "1 / missing-type()@1", "found a list"},

	{"repeated keys", configMap + "  name: b\nspec:\n- {a: 1, a: 2}\n", "1 ConfigMap/b duplicate-key(metadata.name)@5 duplicate-key(spec[0].a)@7", "line 4"},
	{"repeated by spelling", configMap + "data:\n  on: a\n  yes: b\n", "1 ConfigMap/tea duplicate-key(data.true)@7", ""},
	{"repeated as number and string", configMap + "data:\n  1: a\n  '1': b\n", "1 ConfigMap/tea duplicate-key(data.1)@7", ""},
	{"repeated in an item", listHead + "- " + jsonNamespace + "\n- {apiVersion: v1, kind: Pod, a: 1, a: 2}\n", "4 Namespace/shop; 5 Pod/ duplicate-key(a)@5", ""},
	{"repeated in JSON", "{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\n\t\"a\":{\"b/\":1,\n\t\"b\\/\":2}}", "1 Pod/ duplicate-key(a.b/)@3", ""},
	{"repeated beside a merge", configMap + "a: &a {k: 1}\nb:\n  <<: *a\n  k: 2\n  k: 3\n", "1 ConfigMap/tea duplicate-key(b.k)@9", ""},
	{"merged key overridden", configMap + "a: &a {k: 1}\nb: {<<: *a, k: 2}\n", "1 ConfigMap/tea", ""},
	{"separator forgotten", secret + configMap, "1 ConfigMap/tea duplicate-key(apiVersion)@5 duplicate-key(kind)@6 duplicate-key(metadata)@7", `"---" missing`},

	{"tab", configMap + "---\napiVersion: v1\nkind: Pod\nmetadata:\n\tname: a\n---\n" + secret, "1 ConfigMap/tea; 6 Pod/a syntax()@9; 11 Secret/key", "not tabs"},
	{"indentation", configMap + " data: {}\nb: c\n", "1 ConfigMap/tea syntax()@5", "expected key"},
	{"colon in a value", configMap + "a: b: c\nd: e\n", "1 ConfigMap/tea syntax()@5", "quote"},
	{"colon forgotten", configMap + "data\n\n\nb: c\n", "1 ConfigMap/tea syntax()@5", "':'"},
	{"quote left open", configMap + "a: \"b\nc: d\ne: f\n", "1 ConfigMap/tea syntax()@5", ""},
	{"unknown anchor", configMap + "a: *b\nc: d\n", "1 ConfigMap/tea syntax()@5", "unknown anchor"},
	{"alias of itself", configMap + "a: &a\n  b: *a\n", "1 ConfigMap/tea syntax()@6", "itself"},
	{"wrong tag", configMap + "a: !!int x\n", "1 ConfigMap/tea syntax()@5", "tag"},
	{"merge of a scalar", configMap + "a:\n  <<: 1\n", "1 ConfigMap/tea syntax()@6", "merge"},
	{"null key", configMap + "a:\n  null: 1\n", "1 ConfigMap/tea syntax()@6", "key"},
	{"infinity", configMap + "a: .inf\n", "1 ConfigMap/tea syntax()@5", "infinity"},
	{"control character", configMap + "a: \x1b[0m\n", "1 ConfigMap/tea syntax()@5", "control"},
	{"template value", configMap + "a: {{ .Values.a }}\n", "1 ConfigMap/tea syntax()@5", "unrendered template"},
	{"template action", "{{- if .Values.on }}\n" + configMap, "1 ConfigMap/tea syntax()@1", "unrendered template"},
	{"code fence", "```yaml\n" + configMap + "```\n", "1 ConfigMap/tea syntax()@1", "Markdown"},
	{"no-break space", "apiVersion:\u00A0v1\nkind: Pod\n", "1 Pod/ syntax()@2", "U+00A0"},
	{"comment in JSON", "{\"kind\": \"Pod\",\n// why\n\"a\": 1}", "1 Pod/ syntax()@2", "JSON has none"},
	{"directive", "%YAML 1.2\n---\n" + configMap, "1 / syntax()@1; 3 ConfigMap/tea", "directives"},
	{"broken JSON in a stream", jsonNamespace + "\n{\"kind\":\"Pod\",\n\"a\" 1}\n" + jsonNamespace, "1 Namespace/shop; 2 Pod/ syntax()@3; 4 Namespace/shop", "invalid JSON"},
	{"truncated JSON", "{\"kind\":\"Pod\",\n\"a\": [\n", "1 Pod/ syntax()@2", "unexpected end"},
	{"JSON number out of range", "{\"kind\":\"Pod\",\n\"a\": 1e999}", "1 Pod/ syntax()@2", "out of range"},

	{"text on the separator", configMap + "--- {kind: Pod}\n---\n" + secret, "1 ConfigMap/tea; 5 Pod/ syntax()@5; 7 Secret/key", "separator"},
	{"text after the end marker", configMap + "...\n\n" + secret, "1 ConfigMap/tea syntax()@7", "would ignore"},
	{"text after a dedent", "  apiVersion: v1\n  kind: Pod\nspec: {}\n", "1 Pod/ syntax()@3", "would ignore"},
	{"two flow maps", "{apiVersion: v1, kind: Pod}\n{apiVersion: v1, kind: Node}\n", "1 Pod/ syntax()@2", "would ignore"},
	{"lone carriage returns", strings.ReplaceAll(configMap+"---\n"+secret, "\n", "\r"), "1 ConfigMap/tea syntax()@5", "carriage return"},

	{"Windows-1252", configMap + "a: gr\xfcn\n---\n" + secret, "1 ConfigMap/tea encoding()@5; 7 Secret/key", "Windows-1252"},
	{"Windows-1252 in JSON", "{\"kind\":\"Pod\",\n\"a\":\"\xfc\"}", "1 Pod/ encoding()@2", "UTF-8"},
	{"UTF-16 without a mark", strings.Join(strings.Split(configMap, ""), "\x00"), "1 ConfigMap/tea encoding()@1", "UTF-16"},
	{"mark before a separator", configMap + "\uFEFF---\n", "1 ConfigMap/tea encoding()@5", "byte order mark"},
}

func TestObjects(t *testing.T) {
	for _, tt := range streams {
		t.Run(tt.name, func(t *testing.T) {
			objects := read(t, tt.text)
			if got := summarize(objects); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
			var said string
			for _, o := range objects {
				for _, f := range o.Findings {
					said += f.Message + " / " + f.Hint + "\n"
				}
			}
			if !strings.Contains(said, tt.says) {
				t.Errorf("findings do not say %q:\n%s", tt.says, said)
			}
		})
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]any{
		"no":                    false,
		"'no'":                  "no",
		"0755":                  int64(493),
		"1.0":                   int64(1),
		"1e3":                   int64(1000),
		"0.5":                   0.5,
		"18446744073709551615":  18446744073709551615.0,
		"2030-01-31":            "2030-01-31",
		"~":                     nil,
		"!!binary aGk=":         "hi",
		"|\n  no line end":      "no line end\n",
		"{80: a, on: b}":        map[string]any{"80": "a", "true": "b"},
		"{a: 1, a: 2}":          map[string]any{"a": int64(2)},
		"{<<: {a: 1}, a: 2}":    map[string]any{"a": int64(2)},
		"{a: 2, <<: {a: 1}}":    map[string]any{"a": int64(1)},
		"{<<: [{a: 1},{a: 2}]}": map[string]any{"a": int64(1)},
	} {
		if diff := cmp.Diff(want, readOne(t, configMap+"value: "+text).Content["value"]); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
	got := readOne(t, `{"apiVersion":"v1","kind":"A","value":["a\/b","\ud83d\ude00",2.0,9007199254740993]}`).Content["value"]
	if diff := cmp.Diff([]any{"a/b", "😀", int64(2), int64(9007199254740993)}, got); diff != "" {
		t.Error(diff)
	}
}

func TestItemsShareNothing(t *testing.T) {
	objects := read(t, listHead+"- &pod {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- *pod\n")
	objects[0].Content["metadata"].(map[string]any)["name"] = "changed"
	if name := objects[1].Content["metadata"].(map[string]any)["name"]; name != "a" {
		t.Errorf("the second item's name became %q", name)
	}
}

func TestHelmSource(t *testing.T) {
	objects := read(t, "---\n# Source: tea/templates/map.yaml\n"+configMap+"---\n"+secret+"# Source: no\n")
	if objects[0].Template != "tea/templates/map.yaml" || objects[1].Template != "" {
		t.Errorf("got %q and %q", objects[0].Template, objects[1].Template)
	}
}

func TestLimits(t *testing.T) {
	mebibyte := strings.Repeat("x", 1<<20)
	item := "- {apiVersion: v1, kind: Pod, a: " + mebibyte + "}\n"
	laughs := configMap + "l0: &l0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i+1, i)
	}
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, tt := range []struct{ name, text, says string }{
		{"request", configMap + "a: " + strings.Repeat(mebibyte, 3), "request limit of 3 MiB"},
		{"request through escapes", configMap + "a: " + strings.Repeat("<", 600<<10), "request limit"},
		{"request through aliases", configMap + "a: &a " + mebibyte[:100<<10] + "\nb: [" + strings.Repeat("*a,", 40) + "]", "request limit"},
		{"comments do not count", configMap + strings.Repeat("#"+mebibyte+"\n", 4), ""},
		{"a list counts by item", listHead + strings.Repeat(item, 4), ""},
		{"text", configMap + "a: " + strings.Repeat(mebibyte, 16), "limit of 16 MiB"},
		{"alias values", laughs, "aliases expand past the limit of 1000000 values"},
		{"alias bytes", configMap + "a: &a " + mebibyte + "\nb: [" + strings.Repeat("*a,", 5000) + "]", "aliases expand past the limit of 16 MiB"},
		{"depth allowed", configMap + "a: " + nested(MaxDepth-1), ""},
		{"depth", configMap + "a: " + nested(MaxDepth), "nesting"},
		{"depth past the parser's", configMap + "a: " + nested(20_000), "nesting"},
		{"depth in JSON", `{"kind":"Pod","a":` + nested(20_000) + "}", "nesting"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			objects := read(t, tt.text)
			if len(objects) == 0 {
				t.Error("no object, and no refusal")
			}
			for _, o := range objects {
				if tt.says == "" {
					if len(o.Findings) > 0 || o.Content == nil {
						t.Errorf("refused: %v", o.Findings)
					}
				} else if len(o.Findings) != 1 || o.Findings[0].Rule != RuleLimit || !strings.Contains(o.Findings[0].Message, tt.says) || o.Content != nil || o.Kind == "" {
					t.Errorf("want a named object refused with %q, got %q: %v", tt.says, o.Kind, o.Findings)
				}
			}
		})
	}
}
