package manifest

import (
	"maps"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

func TestAGlanceAgreesWithTheParser(t *testing.T) {
	parts := [][]string{
		{"", "# a\n\n"},
		{"apiVersion: v1\nkind: Pod\n", "kind: 'Pod'\napiVersion: \"v1\" # b\n"},
		{"", "x: &x {name: b, namespace: c, app: d}\n"},
		{"", "spec:\n  labels:\n    other: a\n", "text: |\n  metadata:\n    labels:\n      a: b\n"},
		{"metadata:\n"},
		{"  name: a\n", "  name: &n a\n", "  name: a-${B}\n", "  name: >-\n    a\n", "  <<: *x\n  name: a\n"},
		{"", "  namespace: shop\n", "  namespace: *n\n", "  namespace: ''\n"},
		{"", "  labels:\n", "  labels: {a: b}\n", "  labels: *x\n", "  labelsToo:\n"},
		{"", "    app: web\n", "    app: 'web'\n\n    # c\n    a.b/c: \"d\"\n", "    app: web # d\n", "    app: a\n      b\n", "    <<: *x\n", "    app: *n\n"},
		{"", "  annotations:\n    name: z\n"},
	}
	glanced, read := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			text := ""
			for _, choices := range parts {
				text += rapid.SampledFrom(choices).Draw(t, "part")
			}
			document := Split("a.yaml", []byte(text))[0]
			want := document.Objects()[0]
			if !want.ParsedCleanly() {
				continue
			}
			if got, ok := document.Glance(); ok {
				if glanced++; got.GroupVersionKind() != want.GroupVersionKind() || got.NamespacedName() != want.NamespacedName() || got.Line != want.Line {
					t.Fatalf("got %+v from\n%s", got, text)
				}
			}
			if got, ok := document.GlanceAt("metadata", "labels"); ok {
				read++
				if labels, _, _ := unstructured.NestedStringMap(want.Content, "metadata", "labels"); !maps.Equal(got, labels) {
					t.Fatalf("got %v from\n%s", got, text)
				}
			}
		}
	})
	if glanced == 0 || read == 0 {
		t.Errorf("%d names and %d sets of labels were read at a glance", glanced, read)
	}
}
