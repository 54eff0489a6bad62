package helm_test

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/preview"
)

func TestFailuresHaveALine(t *testing.T) {
	const helpers = "{{- define \"deep\" -}}\n{{ .Values.none.key }}\n{{- end }}\n{{- define \"asks\" -}}\n{{ required \"give the shop a name\" .Values.none }}\n{{- end }}\n"
	const schema = `{"properties": {"port": {"type": "integer"}, "image": {"additionalProperties": false, "properties": {"tag": {}}}}}`
	const some = "port: 81\n"
	for name, c := range map[string]struct{ body, values, want, says string }{
		"unknown function":    {"  a: {{ 1 | uper }}\n", "", "c/templates/t.yaml:4", `function "uper" not defined`},
		"unclosed action":     {"  a: {{ 1\n\n\n", "", "c/templates/t.yaml:4", "unclosed action"},
		"unknown helper":      {"  a: {{ include \"nope\" . }}\n", "", "c/templates/t.yaml:4", `no template "nope"`},
		"misspelt object":     {"  a: {{ .Value.port.x }}\n", "", "c/templates/t.yaml:4", ".Value.port.x: nil pointer"},
		"nil in a helper":     {"  a: {{ include \"deep\" . }}\n", some, "c/templates/_h.tpl:2 < c/templates/t.yaml:4", ".Values.none.key: nil pointer"},
		"required":            {"  a: {{ include \"asks\" . }}\n", some, "c/templates/_h.tpl:5 < c/templates/t.yaml:4", "give the shop a name"},
		"fail for a value":    {"{{- if gt .Values.port 90.0 }}\n{{- fail \"too high\" }}\n{{- end }}\n", "text: a\nport: 91\n", "mine.yaml:2 < c/templates/t.yaml:5", "too high"},
		"value's type":        {"  a: {{ .Values.image.tag }}\n", some + "image: web\n", "mine.yaml:2 < c/templates/t.yaml:4", "can't evaluate field tag"},
		"value for tpl":       {"  a: {{ tpl .Values.text . }}\n", some + "text: '{{ nope }}'\n", "mine.yaml:2 < c/templates/t.yaml:4", `function "nope" not defined`},
		"nil in tpl":          {"  a: {{ tpl .Values.text . }}\n", some + "text: '{{ .Values.none.key }}'\n", "mine.yaml:2 < c/templates/t.yaml:4", "nil pointer"},
		"not YAML":            {"{{- /* a\nb */}}\n---\n" + thingHead + "  a: {{ 1 }}\n   b: 2\n", "", "c/templates/t.yaml:11", "invalid YAML"},
		"value breaks YAML":   {"  a: {{ .Values.text }}\n", some + "text: 'a: b'\n", "mine.yaml:2 < c/templates/t.yaml:4", "invalid YAML"},
		"list of annotations": {"metadata:\n  annotations: {{ toJson .Values.text }}\n", some + "text: [a]\n", "mine.yaml:2 < c/templates/t.yaml:5", "must be a map"},
		"schema's type":       {"", "text: a\nport: many\n", "mine.yaml:2 < c/values.schema.json:1", "want integer"},
		"schema's key":        {"", "image:\n  tagg: a\n", "mine.yaml:2 < c/values.schema.json:1", `did you mean "tag"`},
	} {
		t.Run(name, func(t *testing.T) {
			chart := chartFiles{"values.yaml": "port: 80\ntext: ''\nimage: {tag: a}\n", "templates/_h.tpl": helpers, "templates/t.yaml": thingHead + c.body}
			if c.body == "" {
				chart["values.schema.json"] = schema
			}
			found := openChart(t, chart, c.values).Apps[0].Findings
			if len(found) != 1 || positions(found[0].File, found[0].Line, found[0].Related) != c.want || !strings.Contains(found[0].Message+found[0].Hint, c.says) || len(found[0].Message) > 120 {
				t.Errorf("got %+v, want %s: %s", found, c.want, c.says)
			}
		})
	}
}

func TestBrokenMetadataHasALine(t *testing.T) {
	for _, last := range []string{"type: plugin", "keywords: word", "dependencies: [null]", "kubeVersion: <1.2", "home: a: b"} {
		found := openChart(t, chartFiles{"Chart.yaml": chartNamed("shop") + last + "\n"}, "{}").Apps[0].Findings
		if len(found) != 1 || positions(found[0].File, found[0].Line, found[0].Related) != "c/Chart.yaml:4" {
			t.Errorf("%s: got %+v", last, found)
		}
	}
}

func TestAChartMayUseValuesThatItLacks(t *testing.T) {
	for _, action := range []string{".Values.none.key", ".Values.none | b64enc", "len .Values.none", "index .Values.none 0"} {
		a := openChart(t, chartFiles{"templates/t.yaml": thingHead + "  a: {{ " + action + " }}\n"}, "").Apps[0]
		if a.Status != report.Unrendered || len(a.Findings) > 0 {
			t.Errorf("%s: got %s, %+v", action, a.Status, a.Findings)
		}
	}
}

func TestUnusedValues(t *testing.T) {
	chart := chartFiles{
		"Chart.yaml": chartNamed("shop") + "dependencies: [{name: db, version: 1.0.0, alias: store, condition: 'store.enabled,withStore', tags: [backend]}]\n",
		"values.yaml": "replicaCount: 1\nlabels: {}\nnothing:\nimage:\n  tag: a\n  # digest: abc\ningress:\n  enabled: false\n  security: {user: 1}\n" +
			"worker:\n  enabled: false\nconfig: {a: 1}\ntext: ''\nstore:\n  enabled: false\n",
		"values.schema.json": `{"properties": {"image": {"$ref": "#/$defs/image"}}, "$defs": {"image": {"properties": {"registry": {}}}}}`,
		"templates/t.yaml": thingHead + "  a: {{ .Values.replicaCount }}{{ .Values.image.tag }}{{ tpl .Values.text . }}\n  b: {{ toJson .Values.config }}\n" +
			"  c: {{ index .Values (print \"com\" \"puted\") }}\n{{- if .Values.quiet }}\n  d: 1\n{{- end }}\n" +
			"{{- if .Values.ingress.enabled }}\n  e: {{ .Values.ingress.className }}{{ toJson .Values.ingress.security }}{{ .Values.labels }}\n{{- end }}\n" +
			"{{- with .Values.worker }}{{ if .enabled }}\n  f: {{ .queue }}\n{{- end }}{{ end }}\n",
		"charts/db/Chart.yaml": chartNamed("db"), "charts/db/values.yaml": "size: 1\nglobal: {zone: a}\n",
		"charts/db/templates/t.yaml": thingHead + "  a: {{ .Values.size }}{{ .Values.class }}{{ .Values.global.region }}\n",
	}
	for values, want := range map[string]string{
		"replicaCont: 3":                                             `1 replicaCont did you mean "replicaCount"?`,
		"text: a\nimag:\n  tag: b\n  other: c":                       `2 imag did you mean "image"?`,
		"ingress:\n  enabeld: false":                                 `2 ingress.enabeld did you mean "enabled"?`,
		"ingress:\n  clasName: a":                                    `2 ingress.clasName did you mean "className"?`,
		"image: {queue: a}":                                          "1 image.queue ",
		"store: {sise: 2}":                                           `1 store.sise did you mean "size"?`,
		"db: {size: 2}":                                              "1 db ",
		"global: {zonee: b}":                                         `1 global.zonee did you mean "zone"?`,
		"tags: {backed: true}":                                       `1 tags.backed did you mean "backend"?`,
		"computed: 1\nsurplus: 1":                                    "2 surplus ",
		"labels: {a: b}\nnothing: {a: b}":                            "",
		"config: {other: 1}":                                         "",
		"image: {digest: a, registry: b}":                            "",
		"quiet: false":                                               "",
		"ingress: {className: a}":                                    "",
		"ingress: {security: {fsGroup: 1}}":                          "",
		"worker: {queue: a}":                                         "",
		"store: {size: 2, class: a}":                                 "",
		"global: {zone: b, region: c}":                               "",
		"withStore: true\ntags: {backend: true}":                     "",
		"shared: {l: &l {a: b}}\nlabels: *l":                         "",
		"text: '{{ if false }}{{ .Values.mine }}{{ end }}'\nmine: 1": "",
	} {
		var got []string
		for _, f := range openChart(t, chart, values).Apps[0].Findings {
			if got = append(got, fmt.Sprint(f.Line, " ", f.Field, " ", f.Hint)); f.Rule != "unused-value" || f.Severity != report.Warning || f.File != "mine.yaml" {
				t.Errorf("%s: got %+v", values, f)
			}
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}

func TestValuesThatLandInASecretAreHidden(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  entry: {{ .Values.db.motto | toString | b64enc }}\n"
	for _, motto := range []string{"swordfish", "s3cr3t-Zebra91", "73914462", "it's mine"} {
		for name, more := range map[string]chartFiles{
			"flow style":      {},
			"fail":            {"templates/t.yaml": `{{ fail (printf "bad: %v" (toJson .Values.db)) }}`},
			"in the Secret":   {"templates/s.yaml": secret + `{{ fail (printf "bad: %v" (toJson .Values.db.motto)) }}`},
			"template's type": {"templates/t.yaml": `{{ range toJson .Values.db.motto }}{{ end }}`},
			"not YAML":        {"templates/t.yaml": "a: *{{ .Values.db.motto }}"},
			"schema":          {"values.schema.json": `{"properties": {"db": {"properties": {"motto": {"pattern": "^x", "maximum": 1}}}}}`},
		} {
			chart := chartFiles{"values.yaml": "db: {motto: '', port: 1}\n", "templates/s.yaml": secret}
			maps.Copy(chart, more)
			written := motto
			if strings.Contains(motto, "'") {
				written = `'it''s mine'`
			}
			a := openChart(t, chart, "db: {motto: "+written+", prot: 2}\n").Apps[0]
			shown := a.Reason
			for _, f := range a.Findings {
				shown += fmt.Sprintf(" %+v", a.Secrets.HideIn(f, report.WordLength))
			}
			if len(a.Findings) == 0 || strings.Contains(strings.ReplaceAll(shown, ",", ""), motto[len(motto)-6:]) || strings.Contains(shown, "7.39") {
				t.Errorf("%s, %s: got %s", name, motto, shown)
			}
		}
	}
}

func TestOrdinaryWordsOfASecretStayElsewhere(t *testing.T) {
	w := openChart(t, chartFiles{
		"templates/s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  all: {{ toJson .Values | quote }}\n  release: {{ .Release.Name }}\n",
		"templates/t.yaml": thingHead + "  a: [admin, 'true', release-name, 'route:', receiver, db-host, postgres:16]\n  b: {{ .Values.password }}\n  c: x-t0k3n4567abc\n",
	}, "user: admin\ntls: true\nhost: db-host\npassword: swordfish\nrootPassword: postgres\nengine: postgres\nconfig: \"route:\\n  receiver: admin\\n  token: t0k3n4567abc\"\n")
	var out bytes.Buffer
	testkit.Must(preview.Print(t.Context(), &out, w, preview.Options{}))(t)
	for word, shown := range map[string]bool{"admin": true, "true": true, "release-name": true, "route:": true, "receiver": true, "db-host": true, "postgres:16": true, "swordfish": false, "t0k3n": false} {
		if strings.Contains(out.String(), word) != shown {
			t.Errorf("%s should be shown: %v\n%s", word, shown, &out)
		}
	}
}
