package argocd_test

import (
	"strings"
	"testing"
)

// set returns an ApplicationSet whose generators are on line 5, its name on line 7 and its labels on line 8. More of its spec starts on line 10.
func set(generators, name, labels string, spec ...string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: shops, namespace: argocd}\nspec:\n  generators: [" + generators + "]\n" +
		"  template:\n    metadata: {name: '" + name + "',\n      labels: {" + labels + "}}\n" +
		"    spec: {project: default, destination: {name: in-cluster, namespace: yard}, source: {repoURL: " + url + ", path: apps/web}}\n  " + strings.Join(spec, "\n  ") + "\n"
}

func fleet(declaration string) repository {
	return repository{
		"a.yaml": declaration, "apps/web/b.yaml": configMap("b", ""), "apps/My_DB/b.yaml": configMap("b", ""), "apps/.hidden/b.yaml": configMap("b", ""),
		"sites/north/config.json": `{"site": {"name": "north", "size": 2}}`, "sites/far/south/config.json": "[\n{\"site\": {\"name\": \"south\"}},\n{\"site\": {\"name\": \"pole\"}}]",
	}
}

const (
	goTemplate = "goTemplate: true"
	two        = "{list: {elements: [{id: north, tier: a}, {id: south, tier: b}]}}"
	folders    = "{git: {repoURL: " + url + ", directories: [{path: 'apps/*'}]}}"
	configs    = "{git: {repoURL: " + url + ", files: [{path: 'sites/*/config.json'}]}}"
)

func TestGenerators(t *testing.T) {
	with := func(generator, more string) string { return strings.TrimSuffix(generator, "}") + ", " + more + "}" }
	runCases(t, map[string]testCase{
		"list":          {files: fleet(set(two, "{{ id }}", "a: 'x{{tier}}{{none}}'")), want: "labels.a=xa{{none}} @a.yaml:8.*name=north @a.yaml:5.*namespace=argocd.*Application south rendered.*name=b @apps/web"},
		"no string":     {files: fleet(set("{list: {elements: [{id: 1}]}}", "{{id}}", "")), want: "a.yaml:5 without goTemplate, id must be a string"},
		"values":        {files: fleet(set("{list: {elements: [{values: {id: x}}]}}", "{{values.id}}", "")), want: "Application x rendered"},
		"same name":     {files: fleet(set(two, "shop", "")), want: `error build a.yaml:7 two of .* "shop"`},
		"folders":       {files: fleet(set(folders, "{{path.basenameNormalized}}", "a: '{{path}} {{path[0]}}'")), want: "a=apps/My_DB apps .*name=my-db .*name=web ", never: "hidden"},
		"folders in Go": {files: fleet(set(folders, "{{.path.basenameNormalized}}", "a: '{{.path.path}} {{index .path.segments 1}}'", goTemplate)), want: "a=apps/My_DB My_DB "},
		"excluded":      {files: fleet(set(strings.Replace(folders, "}]", "}, {path: apps/web, exclude: true}]", 1), "{{path.basename}}", "")), want: "name=My_DB", never: "name=web"},
		"no match":      {files: fleet(set(strings.Replace(folders, "apps/", "apqs/", 1), "x", "")), settings: known, want: "warning build a.yaml:5 .*matches nothing"},
		"files": {
			files: fleet(set(configs, "{{site.name}}", "a: '{{site.size}} {{path.filename}}'")),
			want:  "name=south @sites/far/south/config.json:2.*name=pole @sites/far/south/config.json:3.*a=2 config.json .*name=north",
		},
		"prefix and values": {
			files: fleet(set(strings.Replace(configs, "files:", "pathParamPrefix: p, values: {v: '{{.p.path.basename}}'}, files:", 1), "{{.site.name}}", "a: '{{.values.v}}'", goTemplate)),
			want:  "a=south .*a=south .*a=north ",
		},
		"selector":    {files: fleet(set(with(two, "selector: {matchLabels: {tier: b}}"), "{{id}}", "")), want: "name=south", never: "north"},
		"expressions": {files: fleet(set(with(configs, "selector: {matchExpressions: [{key: site.size, operator: DoesNotExist}, {key: site.name, operator: NotIn, values: [pole]}]}"), "{{.site.name}}", "", goTemplate)), want: "name=south", never: "north|pole"},
		"own template": {
			files: fleet(set("{list: {elements: [{id: x}], template: {metadata: {labels: {b: own}}, spec: {project: '', source: {path: apps/My_DB}}}}}", "{{id}}", "a: set")),
			want:  "a=set @a.yaml:8.*b=own @a.yaml:5.*project=default.*path=apps/My_DB @a.yaml:5",
		},
		"matrix": {files: fleet(set("{matrix: {generators: ["+two+", "+folders+"]}}", "{{id}}-{{path.basenameNormalized}}", "")), want: "north-my-db.*north-web.*south-my-db.*south-web"},
		"matrix feeds": {
			files: fleet(set("{matrix: {generators: [{list: {elements: [{id: north}]}}, {git: {repoURL: "+url+", values: {a: '{{.id}}', b: '{{.site.size}}'}, files: [{path: 'sites/{{.id}}/*'}]}}]}}", "{{.values.a}}{{.values.b}}", "", goTemplate)),
			want:  "Application north2 rendered",
		},
		"elementsYaml": {
			files: fleet(set("{matrix: {generators: [{list: {elements: [{all: [{id: p}, {id: q}]}]}}, {list: {elementsYaml: '{{toJson .all}}'}}]}}", "{{.id}}", "", goTemplate)),
			want:  "Application p rendered.*Application q rendered",
		},
		"conflict":     {files: fleet(set("{matrix: {generators: ["+two+", "+two+"]}}", "{{id}}", "")), want: "error build a.yaml:5 both generators"},
		"first wins":   {files: fleet(set("{matrix: {generators: ["+two+", {list: {elements: [{id: x}]}}]}}", "{{.id}}", "", goTemplate)), want: "name=north.*name=south"},
		"three":        {files: fleet(set("{matrix: {generators: ["+two+", "+two+", "+two+"]}}", "{{id}}", "")), want: "exactly two"},
		"merge":        {files: fleet(set("{merge: {mergeKeys: [id], generators: ["+two+", {list: {elements: [{id: south, tier: c}, {id: west}]}}]}}", "{{id}}{{tier}}", "")), want: "northa.*southc", never: "west"},
		"clusters":     {files: fleet(set("{matrix: {generators: ["+two+", {clusters: {}}]}}", "{{id}}", "")), want: "shops unrendered .its clusters generator needs access to the cluster"},
		"some of them": {files: fleet(set(two+", {pullRequest: {}}", "{{id}}", "")), want: "shops partial .its pullRequest.*Application south"},
	})
}

func TestTemplates(t *testing.T) {
	one := func(text string, spec ...string) repository {
		return fleet(set("{list: {elements: [{id: x, more: {k: v}}]}}", "shop", "a: '"+text+"'", append(spec, goTemplate)...))
	}
	many := "{list: {elements: [" + strings.Repeat("{},", 200) + "]}}"
	runCases(t, map[string]testCase{
		"functions":   {files: one(`{{normalize "A_b."}} {{toYaml .more}} {{(fromYaml "k: w").k}} {{first (fromYamlArray "[z]")}} {{upper .id}}`), want: "a=a-b k: v w z X "},
		"slugify":     {files: one(`{{slugify "A..b/c"}} {{slugify 7 "feat/long-name"}} {{slugify 7 false "feat/long-name"}}`), want: "a=a-b-c feat feat-lo "},
		"environment": {files: one(`{{env "HOME"}}`), want: `error build a.yaml:8 the template fails: function "env" not defined`},
		"expandenv":   {files: one(`{{expandenv "$HOME"}}`), want: `"expandenv" not defined`},
		"lookup":      {files: one(`{{getHostByName "localhost"}}`), want: `"getHostByName" not defined`},
		"no key":      {files: one(`{{.none}}`), want: "a=<no value>"},
		"strict":      {files: one(`{{.none}}`, "goTemplateOptions: [missingkey=error]"), want: `error build a.yaml:8 the template fails: at <.none>: map has no entry`},
		"bad option":  {files: one(``, "goTemplateOptions: [missingkey=eror]"), want: "error build a.yaml:10"},
		"patch": {
			files: one(``, "templatePatch: |", "  spec:", "    project: other", "    {{- if .id }}", "    source:", "      path: apps/My_DB", "    {{- end }}"),
			want:  "project=default.*path=apps/My_DB @a.yaml:15.*repoURL=[^\n]*:9.*@apps/My_DB/b.yaml",
		},
		"bad patch":    {files: one(``, "templatePatch: 'spec: {{.id}}'"), want: "error build a.yaml:10 templatePatch does not fit"},
		"loop":         {files: one(`{{range 99999999999}}{{end}}`), want: "error limit a.yaml:8"},
		"growth":       {files: one(`{{$s := "x"}}{{range 99}}{{$s = cat $s $s}}{{end}}`), want: "error limit a.yaml:8"},
		"recursion":    {files: one(`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`), want: "error limit a.yaml:8"},
		"holds itself": {files: one(`{{$_ := set .more "self" .}}`), want: "error limit a.yaml:8"},
		"random names": {files: fleet(set(two, "{{randAlpha 8 | lower}}", "", goTemplate)), want: "shops rendered", never: "error"},
		"too many":     {files: fleet(set("{matrix: {generators: ["+many+", "+many+"]}}", "x", "")), want: "error limit a.yaml:5"},
	})
}
