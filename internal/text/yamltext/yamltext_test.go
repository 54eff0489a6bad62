package yamltext_test

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"

	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/yamltext"
	"github.com/crdkit/crdkit/internal/text/yamltext/yamltest"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// asServerReads gives equal text for values that are equal to Kubernetes.
func asServerReads(t T, value any) string {
	var decoded any
	Check(t, utiljson.Unmarshal(Must(json.Marshal(value))(t), &decoded))
	return string(Must(json.Marshal(decoded))(t))
}

// checkRoundTrip writes an object twice into one stream, and reads it with each reader.
func checkRoundTrip(t rapid.TB, spec any) {
	object := map[string]any{"apiVersion": "example.com/v1", "kind": "Kiln", "metadata": map[string]any{"name": "a"}, "spec": spec}
	text, err := yamltext.Marshal(object)
	if err != nil {
		t.Fatal(err)
	}
	stream := bytes.Join([][]byte{text, text}, []byte("---\n"))
	var ours []*manifest.Object
	for _, document := range Must(manifest.FromBytes("a.yaml", stream).Documents())(t) {
		ours = append(ours, document.Objects()...)
	}
	if len(ours) != 2 {
		t.Fatalf("crdkit reads %d objects from\n%s", len(ours), stream)
	}
	kubectl, kustomize := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(stream), 4096), yamlv3.NewDecoder(bytes.NewReader(stream))
	for _, read := range ours {
		var byKubectl json.RawMessage
		var byKustomize any
		for _, err := range []error{read.Err(), kubectl.Decode(&byKubectl), kustomize.Decode(&byKustomize)} {
			if err != nil {
				t.Fatalf("%v in\n%s", err, text)
			}
		}
		for reader, got := range map[string]any{"crdkit": read.Content, "kubectl": byKubectl, "kustomize's parser": byKustomize} {
			if got, want := asServerReads(t, got), asServerReads(t, object); got != want {
				t.Fatalf("%s reads\n%+q, not\n%+q, from\n%s", reader, got, want, text)
			}
		}
	}
}

func TestAnyJSONReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkRoundTrip(t, yamltest.Object().Draw(t, "spec")) })
}

func TestEveryPairOfHardStringsReadsBack(t *testing.T) {
	for _, first := range yamltest.Strings {
		fields := map[string]any{}
		for _, second := range yamltest.Strings {
			fields[first+second] = []any{first + second}
		}
		checkRoundTrip(t, fields)
		checkRoundTrip(t, "last\nline"+first)
	}
}

func TestOrdinaryDataIsWrittenAsKubectlWritesIt(t *testing.T) {
	text := rapid.OneOf(rapid.StringMatching(`[ -;=-~é\n\t]{0,200}`), rapid.SampledFrom([]string{"=", "no", "1e3", "a << b", strings.Repeat("some words ", 20)}))
	scalar := rapid.OneOf(text.AsAny(), rapid.Int64().AsAny(), rapid.Uint64().AsAny(), rapid.Float64().AsAny(), rapid.SampledFrom([]any{nil, true, []any{}, struct{}{}}))
	rapid.Check(t, func(t *rapid.T) {
		value := map[string]any{
			"fields": rapid.MapOf(rapid.StringMatching(`[a-cA-C_./é-]{0,5}`), scalar).Draw(t, "fields"),
			// With two keys, the order cannot have a cycle.
			"pairs": rapid.SliceOfN(rapid.MapOfN(rapid.StringMatching(`[a0019.]{1,5}`), scalar, 2, 2), 20, 20).Draw(t, "pairs"),
		}
		if got, want := Must(yamltext.Marshal(value))(t), Must(yaml.Marshal(value))(t); !bytes.Equal(got, want) {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestText(t *testing.T) {
	value := map[string]any{"<<": "<<", "v10": "a\u2028b", "v2": "a\u0085\x7f", "v1beta": "one\ntwo\n"}
	const want = `"<<": "<<"
v10: "a\Lb"
v1beta: |
  one
  two
v2: "a\N\x7F"
`
	for range 50 { // the keys' order has a cycle, and must not vary
		if got := string(Must(yamltext.Marshal(value))(t)); got != want {
			t.Fatalf("got\n%s", got)
		}
	}
}

func TestWhatJSONCannotHoldIsAnError(t *testing.T) {
	for _, value := range []any{math.NaN(), []any{json.Number("1e999")}, map[string]any{"a": func() {}}} {
		if text, err := yamltext.Marshal(value); err == nil {
			t.Errorf("got %s", text)
		}
	}
}
