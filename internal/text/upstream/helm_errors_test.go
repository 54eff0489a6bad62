package upstream

import (
	"fmt"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

func TestHelmTemplateErrors(t *testing.T) {
	for text, want := range map[string]string{
		`{{ uper 1 }}`:                         `parse [t:2] function "uper" not defined`,
		"{{ 1\n\n":                             "parse [t:2] unclosed action",
		`{{ fail "no: never" }}`:               "refused [t:2] no: never",
		`{{ required "give it" .Values.a }}`:   "refused [t:2] give it",
		`{{ .Values.a.b }}`:                    "nil [t:2] nil pointer evaluating interface {}.b",
		`{{ b64enc .Values.a }}`:               "nil [t:2] wrong type for value; expected string; got interface {}",
		`{{ .Values.a | b64enc }}`:             "nil [t:2] invalid value; expected string",
		`{{ index .Values.a 0 }}`:              "nil [t:2] error calling index: index of untyped nil",
		`{{ include "h" . }}`:                  "nil [t:2 _h:1] nil pointer evaluating interface {}.b",
		`{{ include "none" . }}`:               `[t:2] no template "none"`,
		`{{ tpl .Values.text . }}`:             `[t:2] error calling tpl: function "nope" not defined`,
		`{{ tpl "hush {{ div 1 0 }}" . }}`:     "[t:2 gotpl:1] error calling div: runtime error: integer divide by zero",
		`{{ range .Values.text }}{{ end }}`:    `[t:2] range can't iterate over hush "a" {{ nope }}`,
		`{{ template "h" .Values.text }}{{1}}`: "[_h:1] can't evaluate field Values in type string",
	} {
		c := &chart.Chart{Metadata: &chart.Metadata{Name: "c"}, Templates: []*common.File{
			{Name: "templates/t", Data: []byte("\n" + text)}, {Name: "templates/_h", Data: []byte(`{{ define "h" }}{{ .Values.a.b }}{{ end }}`)},
		}}
		_, err := engine.Engine{}.RenderWithContext(t.Context(), c, common.Values{"Values": map[string]any{"text": `hush "a" {{ nope }}`}})
		if err == nil {
			t.Fatalf("%s: no error", text)
		}
		e := HelmTemplate(err.Error())
		var calls []string
		for _, call := range e.Calls {
			calls = append(calls, fmt.Sprintf("%s:%d", strings.TrimPrefix(call.Template, "c/templates/"), call.Line))
		}
		sort := map[bool]string{true: "parse "}[e.Parse] + map[bool]string{true: "refused "}[e.Refused] + map[bool]string{true: "nil "}[e.Nil]
		if got := fmt.Sprint(sort, calls, " ", e.Cause); got != want {
			t.Errorf("%s: got %s, want %s, from %v", text, got, want, err)
		}
	}
}

func TestHelmOutputErrors(t *testing.T) {
	for text, want := range map[string][2]string{
		"a: b: c":                      {"", "mapping values are not allowed in this context"},
		"word":                         {"", "must be a map, and is of type string"},
		"kind: [a]":                    {"kind", "must be a string, and is of type array"},
		"metadata: {annotations: [a]}": {"metadata.annotations", "must be a map, and is of type array"},
	} {
		_, _, err := releaseutil.SortManifests(map[string]string{"c/t.yaml": text}, nil, releaseutil.InstallOrder)
		if err == nil {
			t.Fatalf("%s: no error", text)
		}
		if field, cause := HelmDecoding(err.Error()); HelmNotYAML(err.Error()) != "c/t.yaml" || [2]string{field, cause} != want {
			t.Errorf("%s: got %q and %q from %v", text, field, cause, err)
		}
	}
}

func TestHelmMetadataErrors(t *testing.T) {
	for want, metadata := range map[string]chart.Metadata{
		"version":      {APIVersion: "v2", Name: "c", Version: "x.y"},
		"maintainers":  {APIVersion: "v2", Name: "c", Version: "1.0.0", Maintainers: []*chart.Maintainer{nil}},
		"dependencies": {APIVersion: "v2", Name: "c", Version: "1.0.0", Dependencies: []*chart.Dependency{{Name: "a"}, {Name: "a"}}},
	} {
		if key, cause := HelmMetadata(fmt.Sprint(metadata.Validate())); key != want || strings.HasPrefix(cause, "validation") {
			t.Errorf("%s: got %q and %q", want, key, cause)
		}
	}
}

func TestWithoutSchemaValue(t *testing.T) {
	for _, c := range []struct {
		schema string
		value  any
		want   string
	}{
		{`{"pattern": "^x"}`, "it's", "the value does not match pattern '^x'"},
		{`{"format": "ipv4"}`, "a.b.c.hush", "the value is not valid ipv4"},
		{`{"maximum": 1}`, 7391, "maximum: want 1"},
		{`{"type": "integer"}`, "hush", "got string, want integer"},
	} {
		schema := `{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": ` + c.schema + `}}`
		_, message, _ := strings.Cut(fmt.Sprint(valuesutil.ValidateAgainstSingleSchema(common.Values{"a": c.value}, []byte(schema))), "'/a': ")
		if got := WithoutSchemaValue(strings.TrimSpace(message)); got != c.want {
			t.Errorf("%s: got %q from %q", c.schema, got, message)
		}
	}
}
