package helm_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// traced returns the position of a field in each object that has it.
func traced(t *testing.T, w *workspace.Workspace, field, message string) (all []report.Position) {
	t.Helper()
	testkit.Check(t, w.Scan(t.Context(), func(object *manifest.Object) error {
		if object.Content == nil || !object.File.IsRendered() {
			return nil
		}
		if node, found := object.Find(field); found {
			all = append(all, object.PositionOf(node, message))
		}
		return nil
	}))
	if len(all) == 0 {
		t.Fatalf("no object has %s: %+v", field, w.Apps[0].Result)
	}
	return all
}

const (
	invalidValue  = "Invalid value"
	unknownField  = "unknown field"
	stringWanted  = "cannot unmarshal number into Go struct field of type string"
	integerWanted = "cannot unmarshal string into Go struct field of type int32"
)

func TestPositions(t *testing.T) {
	const helpers = "{{- define \"name\" -}}\n{{ .Values.name | trunc 9 }}\n{{- end }}\n{{- define \"labels\" -}}\nfirst: a\nsecond: {{ .Values.port }}\n{{- end }}\n"
	const defaults = "port: 80\nother: 80\nname: web\nimage:\n  repository: shop/web\n  tag: v1\nresources: {}\nspare: {}\nenabled: true\ntext: ''\nenv: []\n"
	for name, c := range map[string]struct{ body, values, field, message, want string }{
		"literal":               {"  a: 1\n{{- /* two\nlines */}}\n  b: 2\n", "", "spec.b", invalidValue, "c/templates/t.yaml:7"},
		"object":                {"  a: {{ .Values.port }}\n", "", "", "", "c/templates/t.yaml:1"},
		"second document":       {"  a: {{ 1 }}\n---\n" + thingHead + "  b: {{ .Values.port }}\n", "", "spec.b", invalidValue, "c/values.yaml:1 < c/templates/t.yaml:9"},
		"equal defaults":        {"  a: {{ .Values.port }}\n  b: {{ .Values.other }}\n", "", "spec.b", invalidValue, "c/values.yaml:2 < c/templates/t.yaml:5"},
		"user's value":          {"  a: {{ .Values.port }}\n", "other: 7\nport: 7\n", "spec.a", invalidValue, "mine.yaml:2 < c/templates/t.yaml:4"},
		"large number":          {"  a: {{ .Values.port }}\n", "port: 80000000\n", "spec.a", invalidValue, "mine.yaml:1 < c/templates/t.yaml:4"},
		"literal like a value":  {"  a: 80\n  b: {{ .Values.port }}\n", "", "spec.a", invalidValue, "c/templates/t.yaml:4"},
		"misspelt key":          {"  a: {{ .Values.port }}\n", "port: 7\n", "spec.a", unknownField, "c/templates/t.yaml:4"},
		"computed":              {"  a: {{ mul .Values.port 3 }}\n", "port: 7\n", "spec.a", invalidValue, "mine.yaml:1 < c/templates/t.yaml:4"},
		"empty":                 {"  a: {{ .Values.name }}\n", "name: ''\n", "spec.a", "Required value", "mine.yaml:1 < c/templates/t.yaml:4"},
		"variable":              {"  {{- $x := .Values.image }}\n  {{- with $x }}\n  a: {{ .tag }}\n  {{- end }}\n", "image:\n  tag: v2\n", "spec.a", invalidValue, "mine.yaml:2 < c/templates/t.yaml:6"},
		"switch":                {"  {{- if .Values.enabled }}\n  a: {{ true }}\n  {{- end }}\n", "enabled: true\n", "spec.a", invalidValue, "c/templates/t.yaml:5"},
		"within a string":       {"  a: \"{{ .Values.image.repository }}:{{ .Values.image.tag }}\"\n", "image:\n  repository: shop/other\n  tag: a b\n", "spec.a", invalidValue, "mine.yaml:3 < c/templates/t.yaml:4"},
		"bad text beside value": {"  a: {{ .Values.name }}_X\n", "name: api\n", "spec.a", invalidValue, "c/templates/t.yaml:4 < c/values.yaml:3"},
		"missing quote":         {"  a: {{ .Values.port }}\n", "port: 7\n", "spec.a", stringWanted, "c/templates/t.yaml:4 < c/values.yaml:1"},
		"needless quote":        {"  a: {{ quote .Values.port }}\n", "", "spec.a", integerWanted, "c/templates/t.yaml:4 < c/values.yaml:1"},
		"word for a number":     {"  a: {{ .Values.port }}\n", "port: two\n", "spec.a", integerWanted, "mine.yaml:1 < c/templates/t.yaml:4"},
		"block's key": {
			"  a:\n    {{- toYaml .Values.resources | nindent 4 }}\n", "spare:\n  limit: {cpu: 1}\nresources:\n  limit: {cpu: 1}\n",
			"spec.a.limit", unknownField, "mine.yaml:4 < c/templates/t.yaml:5",
		},
		"block with a fallback": {
			"  a: {{ default .Values.spare .Values.resources | toJson }}\n", "spare: {b: 1}\nresources: {b: 1}\n", "spec.a.b", unknownField, "mine.yaml:2 < c/templates/t.yaml:4",
		},
		"copied by the server": {"  a: 1\n  b: {{ .Values.port }}\n", "port: 7\n", "spec", "Invalid value: 7: too low", "mine.yaml:1 < c/templates/t.yaml:5"},
		"whole block":          {"  a:\n    {{- toYaml .Values.resources | nindent 4 }}\n", "name: a\nresources:\n  b: 1\n", "spec.a", invalidValue, "mine.yaml:2 < c/templates/t.yaml:5"},
		"number in a block":    {"  a: {{ toJson .Values.resources }}\n", "resources:\n  b: 1\n  c: 1\n", "spec.a.c", stringWanted, "mine.yaml:3 < c/templates/t.yaml:4"},
		"item after the template's own": {
			"  a:\n  - name: own\n  {{- toYaml .Values.env | nindent 2 }}\n", "env:\n- name: x\n- value: z\n", "spec.a[2]", "Required value", "mine.yaml:3 < c/templates/t.yaml:6",
		},
		"range": {
			"  a:\n  {{- range .Values.env }}\n  - {id: {{ .port }}}\n  {{- end }}\n", "env:\n- port: 5\n- port: 5\n", "spec.a[1].id", invalidValue, "mine.yaml:3 < c/templates/t.yaml:6",
		},
		"key from a range": {
			"  {{- range $k, $v := .Values.spare }}\n  {{ $k }}: {{ $v }}\n  {{- end }}\n", "spare:\n  a: 1\n  b: 1\n", "spec.b", unknownField, "mine.yaml:3 < c/templates/t.yaml:5",
		},
		"YAML in a string":  {"  {{- tpl .Values.text . | nindent 2 }}\n", "text: |\n  a: 1\n  b: 2\n", "spec.b", unknownField, "mine.yaml:3 < c/templates/t.yaml:4"},
		"helper's key":      {"  {{- include \"labels\" . | nindent 2 }}\n  z: 1\n", "", "spec.second", unknownField, "c/templates/_h.tpl:6"},
		"after a helper":    {"  {{- include \"labels\" . | nindent 2 }}\n  z: 1\n", "", "spec.z", unknownField, "c/templates/t.yaml:5"},
		"value in a helper": {"  a: {{ include \"name\" . }}\n", "name: Bad_One\n", "spec.a", invalidValue, "mine.yaml:1 < c/templates/t.yaml:4"},
		"helper read back":  {"  {{- pick (include \"labels\" . | fromYaml) \"first\" | toYaml | nindent 2 }}\n", "", "spec.first", unknownField, "c/templates/t.yaml:4"},
		"beside a checksum": {"  sum: {{ include \"labels\" . | sha256sum }}\n  a: 1\n", "", "spec.a", unknownField, "c/templates/t.yaml:5"},
	} {
		t.Run(name, func(t *testing.T) {
			w := openChart(t, chartFiles{"values.yaml": defaults, "templates/_h.tpl": helpers, "templates/t.yaml": thingHead + c.body}, c.values)
			if p := traced(t, w, c.field, c.message)[0]; positions(p.File, p.Line, p.Related) != c.want {
				t.Errorf("got %s, want %s", positions(p.File, p.Line, p.Related), c.want)
			}
		})
	}
}

func TestPositionsInSubcharts(t *testing.T) {
	sub := chartFiles{
		"values.yaml":      "own: 1\nparents: 1\nusers: 1\nglobal: {zone: a}\n",
		"templates/t.yaml": thingHead + "  own: {{ .Values.own }}\n  parents: {{ .Values.parents }}\n  users: {{ .Values.users }}\n  zone: {{ .Values.global.zone }}\n  fixed: 1\n",
	}
	top := chartFiles{"Chart.yaml": chartNamed("shop") + "dependencies: [{name: db, version: 1.0.0, alias: store}]\n", "values.yaml": "store:\n  parents: 1\n"}
	inFolder, packed := maps.Clone(top), maps.Clone(top)
	inFolder["charts/any/Chart.yaml"], packed["charts/db-1.0.0.tgz"] = chartNamed("db"), archiveOf(t, "db", sub)
	for name, text := range sub {
		inFolder["charts/any/"+name] = text
	}
	const values, folder, archive = "store:\n  users: 1\n  global: {zone: b}\nglobal: {zone: c}\n", "c/charts/any/templates/t.yaml", "shop/charts/store/templates/t.yaml"
	for field, want := range map[string][2]string{
		"own":     {"c/charts/any/values.yaml:1 < " + folder + ":4", "c/Chart.yaml:1 < " + archive + ":4"},
		"parents": {"c/values.yaml:2 < " + folder + ":5", "c/values.yaml:2 < " + archive + ":5"},
		"users":   {"mine.yaml:2 < " + folder + ":6", "mine.yaml:2 < " + archive + ":6"},
		"zone":    {"mine.yaml:4 < " + folder + ":7", "mine.yaml:4 < " + archive + ":7"},
		"fixed":   {folder + ":8", "c/Chart.yaml:1 < " + archive + ":8"},
	} {
		for i, chart := range []chartFiles{inFolder, packed} {
			if p := traced(t, openChart(t, chart, values), "spec."+field, invalidValue)[0]; positions(p.File, p.Line, p.Related) != want[i] {
				t.Errorf("%s: got %s, want %s", field, positions(p.File, p.Line, p.Related), want[i])
			}
		}
	}
}

func TestSetsOfValuesShareAPosition(t *testing.T) {
	w := openChart(t, chartFiles{
		"values.yaml": "port: 1\nextra: []\n", "ci/a-values.yaml": "port: 2\n", "ci/b-values.yaml": "extra: [x, z]\nport: 3\n",
		"templates/t.yaml": thingHead + "  extra:\n  {{- toYaml .Values.extra | nindent 4 }}\n  port: {{ .Values.port }}\n",
	}, "")
	for _, message := range []string{unknownField, stringWanted} {
		if all := traced(t, w, "spec.port", message); len(all) != 3 || len(slices.Compact(all)) != 1 {
			t.Errorf("%s: got %+v", message, all)
		}
	}
}

// Values are drawn from few numbers, so that only a run can tell them apart.
func TestEveryFieldIsTracedToItsLine(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		template, helpers, defaults, values := thingHead, "", "", "\n"
		want := map[string]string{}
		next := func(text string) int { return strings.Count(text, "\n") + 1 }
		for i := range rapid.IntRange(1, 6).Draw(r, "fields") {
			template += rapid.SampledFrom([]string{"", "\n", "  # note\n", "{{/* a\nb */}}\n", "{{- if false }}\n  no: 1\n{{- end }}\n", "{{- $x := 1 }}\n"}).Draw(r, "filler")
			key, number := fmt.Sprint("k", i), rapid.IntRange(1, 2).Draw(r, "number")
			entry, value := fmt.Sprintf("%s:\n  inner: %d\n", key, number), fmt.Sprintf("c/values.yaml:%d", next(defaults)+1)
			if defaults += entry; rapid.Bool().Draw(r, "set") {
				value, values = fmt.Sprintf("mine.yaml:%d", next(values)+1), values+entry
			}
			line := next(template) + 1
			used := fmt.Sprintf("%s < c/templates/t.yaml:%d", value, line)
			template += "  " + key + ":\n"
			switch rapid.IntRange(0, 4).Draw(r, "form") {
			case 0:
				template, want[key] = template+fmt.Sprintf("    inner: %d\n", number), fmt.Sprintf("c/templates/t.yaml:%d", line)
			case 1:
				template, want[key] = template+"    inner: {{ .Values."+key+".inner }}\n", used
			case 2:
				template, want[key] = template+"    {{- toYaml .Values."+key+" | nindent 4 }}\n", used
			case 3:
				template, want[key] = template+"    {{ with index .Values \""+key+"\" }}inner: {{ .inner }}{{ end }}\n", used
			case 4:
				want[key] = fmt.Sprintf("%s < c/templates/_h.tpl:%d", value, next(helpers)+1)
				helpers += "{{- define \"" + key + "\" -}}\ninner: {{ .inner }}\n{{- end }}\n"
				template += "    {{- include \"" + key + "\" .Values." + key + " | nindent 4 }}\n"
			}
		}
		if rapid.Bool().Draw(r, "CRLF") {
			template = strings.ReplaceAll(template, "\n", "\r\n")
		}
		w := openChart(t, chartFiles{"values.yaml": defaults, "templates/t.yaml": template, "templates/_h.tpl": helpers}, values)
		for key, want := range want {
			if p := traced(t, w, "spec."+key+".inner", invalidValue)[0]; positions(p.File, p.Line, p.Related) != want {
				r.Fatalf("%s: got %s, want %s, in\n%s", key, positions(p.File, p.Line, p.Related), want, template)
			}
		}
	})
}
