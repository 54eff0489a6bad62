package fastpath

import (
	"encoding/json"
	"maps"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"
	kjson "sigs.k8s.io/json"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// Objects of every built-in kind are filled at random, and then get up to two odd values or unknown fields.
func TestDecodeAgreesWithUpstream(t *testing.T) {
	kinds := slices.SortedFunc(maps.Keys(scheme.Scheme.AllKnownTypes()), func(a, b schema.GroupVersionKind) int {
		return strings.Compare(a.String(), b.String())
	})
	odd := slices.Concat(oddValues, []any{"\xff", "YQ==", "1Gi", "2026-01-01T00:00:00Z", int64(-1), map[string]any{"\xff": "x"}, map[string]any{"a": nil}, []any(nil), map[string]any(nil)})
	answers := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(rapid.Int64().Draw(t, "seed")), scheme.Codecs).NilChance(0.5).NumElements(0, 2)
		for range 20 {
			kind := pick(t, kinds...)
			create := func() runtime.Object { return Must(scheme.Scheme.New(kind))(t) }
			filled := create()
			filler.Fill(filled)
			var content map[string]any
			if encoded, err := json.Marshal(filled); err != nil || kjson.UnmarshalCaseSensitivePreserveInts(encoded, &content) != nil {
				continue
			}
			for range rapid.IntRange(0, 2).Draw(t, "changes") {
				replaceOne(t, content, runtime.DeepCopyJSONValue(pick(t, odd...)))
			}
			got, want := create(), create()
			strict, err := kjson.UnmarshalStrict(Must(json.Marshal(content))(t), want)
			decoded := Decode(content, got)
			if decoded && (err != nil || len(strict) > 0 || !reflect.DeepEqual(got, want)) {
				t.Fatalf("%s: from %#v got %#v, but upstream gives %#v, %v, %v", kind, content, got, want, strict, err)
			}
			answers[decoded]++
		}
	})
	if answers[true] < 200 || answers[false] < 200 {
		t.Errorf("the answers are lopsided: %v", answers)
	}
}

func TestDecodeAgreesWithUpstreamOnSchemas(t *testing.T) {
	forObjects(t, func(t *rapid.T, s *props) func(map[string]any) bool {
		var versioned apiextensionsv1.JSONSchemaProps
		Check(t, apiextensionsv1.Convert_apiextensions_JSONSchemaProps_To_v1_JSONSchemaProps(s, &versioned, nil))
		encoded := Must(json.Marshal(versioned))(t)
		return func(map[string]any) bool {
			var content map[string]any
			Check(t, kjson.UnmarshalCaseSensitivePreserveInts(encoded, &content))
			if rapid.Bool().Draw(t, "change") {
				replaceOne(t, content, runtime.DeepCopyJSONValue(pick(t, oddValues...)))
			}
			var got, want apiextensionsv1.JSONSchemaProps
			strict, err := kjson.UnmarshalStrict(Must(json.Marshal(content))(t), &want)
			decoded := Decode(content, &got)
			if decoded && (err != nil || len(strict) > 0 || !reflect.DeepEqual(got, want)) {
				t.Fatalf("from %#v got %#v, but upstream gives %#v, %v, %v", content, got, want, strict, err)
			}
			return decoded
		}
	})
}

// replaceOne puts a value in the place of some field, or in a new one.
func replaceOne(t *rapid.T, fields map[string]any, value any) {
	if fields == nil {
		return
	}
	name := pick(t, append(slices.Sorted(maps.Keys(fields)), "stray")...)
	child := fields[name]
	if items, ok := child.([]any); ok && len(items) > 0 {
		child = items[0]
	}
	if nested, ok := child.(map[string]any); ok && !sometimes(t, 5) {
		replaceOne(t, nested, value)
	} else {
		fields[name] = value
	}
}
