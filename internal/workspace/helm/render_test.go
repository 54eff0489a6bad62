package helm_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func mapNamed(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

const kilnCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.pottery.example}
spec: {group: pottery.example, names: {kind: Kiln, plural: kilns}, versions: [{name: v1, served: true}]}
`

// inFolder writes files to a new working folder. A text that starts with "-> " is a link.
func inFolder(t *testing.T, contents chartFiles) {
	t.Helper()
	t.Chdir(t.TempDir())
	testkit.WriteTree(t, ".", contents)
}

func objectsOf(t *testing.T, w *workspace.Workspace) (objects []*manifest.Object) {
	t.Helper()
	testkit.Check(t, w.Scan(t.Context(), func(object *manifest.Object) error {
		if object.Skip == "" {
			objects = append(objects, object)
		}
		return nil
	}))
	return objects
}

// outcome lists each object as APP:NAME, and then what kept each app from being rendered.
func outcome(t *testing.T, w *workspace.Workspace) string {
	t.Helper()
	var words []string
	for _, object := range objectsOf(t, w) {
		words = append(words, object.File.App+":"+object.Name)
	}
	for _, a := range w.Apps {
		if found, failed := a.FirstError(); failed {
			words = append(words, fmt.Sprintf("%s at %s:%d", found.Rule, found.File, found.Line))
		} else if a.Status != report.Rendered {
			words = append(words, fmt.Sprint(a.Name, " is ", a.Status))
		}
	}
	return strings.Join(words, ", ")
}

func TestWhatIsRendered(t *testing.T) {
	needs := func(dependency string) string { return chartNamed("shop") + "dependencies: [" + dependency + "]\n" }
	db := chartFiles{"templates/db.yaml": mapNamed("{{ .Chart.Name }}")}
	const asks = `{{ if .Values.strict }}{{ required "give a key" .Values.key }}{{ end }}`
	const portSchema = `{"properties": {"port": {"type": "integer"}}}`
	doubling := `{"$ref": "#/$defs/0", "$defs": {`
	for i := range 60 {
		doubling += fmt.Sprintf(`"%d": {"anyOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]}, `, i, i+1)
	}
	for name, c := range map[string]struct {
		files chartFiles
		want  string
	}{
		"sets of values": {chartFiles{"c/ci/a-values.yaml": "name: a", "c/values-b.yaml": "\uFEFFname: b\r\n", "c/ci/other.yaml": "name: x"},
			"c:own, c (ci/a-values.yaml):a, c (values-b.yaml):b"},
		"other manifests": {chartFiles{"c/examples/a.yaml": mapNamed("loose"), "c/crds/k.yaml": kilnCRD}, "c:kilns.pottery.example, c:own, :loose"},
		"ignored":         {chartFiles{"c/.helmignore": "*.draft.yaml\n", "c/templates/a.draft.yaml": "{{", "c/templates/.hidden": "{{"}, "c:own"},
		"subcharts": {chartFiles{"c/charts/db/Chart.yaml": chartNamed("db"), "c/charts/db/templates/db.yaml": db["templates/db.yaml"], "c/charts/mq-1.tgz": archiveOf(t, "mq", db)},
			"c:db, c:mq, c:own"},
		"a library by file://": {chartFiles{
			"c/Chart.yaml": needs("{name: lib, version: 1.x, repository: 'file://../lib'}"), "c/templates/a.yaml": `{{ include "map" . }}`,
			"lib/Chart.yaml": chartNamed("lib") + "type: library\n", "lib/templates/_map.tpl": `{{ define "map" }}` + mapNamed("lib") + "{{ end }}",
		}, "c:lib, c:own"},
		"a dependency on itself": {chartFiles{"c/Chart.yaml": needs("{name: shop, repository: 'file://.'}")}, "build at c/Chart.yaml:1"},
		"a remote dependency": {chartFiles{"c/Chart.yaml": needs("{name: db, version: 1.x, repository: 'https://charts.invalid'}"), "c/crds/k.yaml": kilnCRD},
			":kilns.pottery.example, c is unrendered"},
		"crds of a failed chart": {chartFiles{"c/templates/a.yaml": "{{ nope }}", "c/crds/k.yaml": kilnCRD}, ":kilns.pottery.example, build at c/templates/a.yaml:1"},
		"crds in capabilities": {chartFiles{"c/crds/k.yaml": kilnCRD, "c/templates/t.yaml": mapNamed(`has-{{ .Capabilities.APIVersions.Has "pottery.example/v1/Kiln" }}`)},
			"c:kilns.pottery.example, c:has-true"},
		"a link":              {chartFiles{"c/name.txt": "-> ../name.txt", "name.txt": "linked", "c/templates/t.yaml": mapNamed(`{{ .Files.Get "name.txt" }}`)}, "c:linked"},
		"a link out":          {chartFiles{"c/up": "-> ../.."}, "c is unrendered"},
		"a link into .git":    {chartFiles{"c/config": "-> ../.git/config", ".git/config": "token"}, "c is unrendered"},
		"a loop of links":     {chartFiles{"c/again": "-> ."}, "build at c/Chart.yaml:1"},
		"broken values":       {chartFiles{"c/values.yaml": "a: 1\n b: 2\n"}, "syntax at c/values.yaml:2"},
		"a broken set":        {chartFiles{"c/values-a.yaml": "- a\n"}, "c:own, syntax at c/values-a.yaml:1"},
		"no version":          {chartFiles{"c/Chart.yaml": "name: shop\n"}, "build at c/Chart.yaml:1"},
		"a broken archive":    {chartFiles{"c/charts/db.tgz": "text"}, "build at c/Chart.yaml:1"},
		"another kubeVersion": {chartFiles{"c/Chart.yaml": chartNamed("shop") + "kubeVersion: <1.2\n"}, "c is unrendered"},
		"sets that need more": {chartFiles{"c/templates/a.yaml": asks, "c/values-a.yaml": "strict: true", "c/ci/b-values.yaml": "strict: true"},
			"c:own, build at c/ci/b-values.yaml:1, c (values-a.yaml) is unrendered"},
		"all need the same": {chartFiles{"c/templates/a.yaml": asks, "c/values.yaml": "strict: true", "c/ci/b-values.yaml": "name: b"},
			"c is unrendered, c (ci/b-values.yaml) is unrendered"},
		"against the schema":  {chartFiles{"c/values.schema.json": portSchema, "c/values-a.yaml": "name: a\nport: x"}, "c:own, build at c/values-a.yaml:2"},
		"the schema asks":     {chartFiles{"c/values.schema.json": `{"required": ["key"]}`}, "c is unrendered"},
		"a doubling schema":   {chartFiles{"c/values.schema.json": doubling + `"60": false}}`}, "limit at c/Chart.yaml:1"},
		"an endless template": {chartFiles{"c/templates/a.yaml": "\n{{ until 2000000000 }}"}, "limit at c/templates/a.yaml:2"},
		"values that hold themselves": {chartFiles{"c/values-a.yaml": "tipo: a", "c/templates/a.yaml": `{{ $_ := set .Values "self" .Values }}`},
			"c:own, c (values-a.yaml):own"},
	} {
		t.Run(name, func(t *testing.T) {
			contents := chartFiles{"c/Chart.yaml": chartNamed("shop"), "c/values.yaml": "name: own\n", "c/templates/t.yaml": mapNamed("{{ .Values.name }}")}
			maps.Copy(contents, c.files)
			inFolder(t, contents)
			if got := outcome(t, testkit.Must(workspace.Open(t.Context(), []string{"."}, workspace.Options{}))(t)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRemoteDependencies(t *testing.T) {
	server := remotetest.New(t)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		testkit.Check(t, server.AddChart(remotetest.Files{
			"Chart.yaml": "apiVersion: v2\nname: db\nversion: " + version, "templates/a.yaml": mapNamed("{{ .Chart.Name }}-{{ .Chart.Version }}"),
		}))
	}
	options := workspace.Options{}
	options.Fetcher = testkit.Must(remote.New(remote.Options{Folder: t.TempDir()}))(t)
	for _, repository := range []string{server.Charts, server.Registry + "/charts"} {
		list := func(versions ...string) string {
			text := "dependencies:\n"
			for i, version := range versions {
				text += fmt.Sprintf("- {name: db, alias: db%d, version: %s, repository: '%s'}\n", i, version, repository)
			}
			return text
		}
		for _, c := range []struct{ wanted, locked, want string }{
			{list("1.x"), "", "c:db0-1.1.0"},
			{list("1.x"), list("1.0.0"), "c:db0-1.0.0"},
			{list("1.1.x"), list("1.0.0"), "c:db0-1.1.0"},
			{list("1.0.0", "1.1.0"), "", "c:db0-1.0.0, c:db1-1.1.0"},
			{list("1.x", "2.0.0"), "", "build at c/Chart.yaml:6"},
		} {
			inFolder(t, chartFiles{"c/Chart.yaml": chartNamed("shop") + c.wanted, "c/Chart.lock": c.locked + "digest: none\n"})
			if got := outcome(t, testkit.Must(workspace.Open(t.Context(), []string{"."}, options))(t)); got != c.want {
				t.Errorf("%s%s: got %q, want %q", c.wanted, c.locked, got, c.want)
			}
		}
	}
}

func TestASchemaLoadsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") }))
	defer server.Close()
	refusing := filepath.Join(t.TempDir(), "false.json")
	testkit.WriteFile(t, refusing, "false")
	for _, schema := range []string{`{"$ref": "` + server.URL + `/a"}`, `{"$schema": "` + server.URL + `/a"}`, `{"$ref": "file://` + filepath.ToSlash(refusing) + `"}`} {
		w := openChart(t, chartFiles{"values.schema.json": schema, "templates/t.yaml": mapNamed("a")}, "")
		if reviews := w.Reviews(); outcome(t, w) != "c:a" || len(reviews) != 1 || !strings.Contains(reviews[0].Message, "was not checked") {
			t.Errorf("%s: got %s, %v", schema, outcome(t, w), reviews)
		}
	}
}

func TestChartsEqualHelms(t *testing.T) {
	testkit.NeedProgram(t, "helm")
	dump := mapNamed("{{ .Release.Name }}-{{ .Chart.Name }}") + "data:\n  values: {{ toJson .Values | quote }}\n  from: {{ .Template.Name }} {{ .Release.Namespace }}\n"
	inFolder(t, chartFiles{
		"c/Chart.yaml": chartNamed("shop") + `dependencies:
- {name: db, version: 1.x, condition: db.enabled, import-values: [shared]}
- {name: db, version: 1.x, alias: cache, tags: [extra]}
- {name: mq, version: 1.x, condition: mq.enabled}
`,
		"c/values.yaml": "size: 1000000\nlist: [a]\nglobal: {zone: east}\ntext: '{{ .Values.size }}'\n", "c/files/a.txt": "\uFEFFtext\r\n", "c/files/b.tmp": "x", "c/.helmignore": "*.tmp\n",
		"c/templates/a.yaml":      dump + "  text: {{ tpl .Values.text . | quote }}\n  {{- (.Files.Glob \"files/*\").AsConfig | nindent 2 }}\n---\n# nothing\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: first}\n",
		"c/templates/hooks.yaml":  mapNamed("test") + "  annotations: {helm.sh/hook: test}\n---\n" + mapNamed("unknown") + "  annotations: {helm.sh/hook: crd-install}\n",
		"c/templates/NOTES.txt":   "Thank you: {{ .Release.Name }}",
		"c/charts/db/Chart.yaml":  chartNamed("db"),
		"c/charts/db/values.yaml": "exports: {shared: {port: 5432}}\nglobal: {zone: west, tier: low}\n", "c/charts/db/templates/a.yaml": dump,
		"c/charts/mq-1.0.0.tgz": archiveOf(t, "mq", chartFiles{"templates/a.yaml": dump, "crds/two.yaml": "---\n" + kilnCRD + "---\n" + strings.ReplaceAll(kilnCRD, "kilns", "ovens")}),
	})
	lines := rapid.SliceOfDistinct(rapid.SampledFrom([]string{
		"size: null", "size: 2.5", "list: [b, c]", "db: {enabled: false}", "db: {exports: null}", "tags: {extra: false}", "mq: {enabled: no}", "global: {zone: null, tier: high}", "cache: {port: 0o17}",
	}), func(line string) string { return line[:2] })
	options := workspace.Options{}
	options.ValuesFiles = []string{"one.yaml", "two.yaml"}
	for seed := range 12 {
		one, two := strings.Join(lines.Example(seed), "\n"), strings.Join(lines.Example(seed+100), "\n")
		testkit.WriteFile(t, "one.yaml", one)
		testkit.WriteFile(t, "two.yaml", two)
		printed := testkit.Must(exec.CommandContext(t.Context(), "helm", "template", "release-name", "./c", "-n", "default", "--include-crds", "-f", "one.yaml", "-f", "two.yaml").Output())(t)
		want := objectsOf(t, workspace.Of([]*manifest.File{manifest.FromBytes("helm.yaml", printed)}))
		got := objectsOf(t, testkit.Must(workspace.Open(t.Context(), []string{"c"}, options))(t))
		if len(got) != len(want) || len(want) < 3 {
			t.Fatalf("%q and %q: got %d objects, and helm %d", one, two, len(got), len(want))
		}
		for i := range want {
			if !reflect.DeepEqual(got[i].Content, want[i].Content) {
				t.Errorf("%q and %q: got %v, and helm %v", one, two, got[i].Content, want[i].Content)
			}
		}
	}
}
