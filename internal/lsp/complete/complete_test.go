package complete

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/internal/lsp/project"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

const marker = "‸"

const (
	deployment = "apiVersion: apps/v1\nkind: Deployment\n"
	pod        = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n"
	widget     = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec:\n"
	overlay    = "resources: [crd.yaml, widget.yaml]\npatches:\n"
	jsonPatch  = overlay + "- target: {kind: Widget}\n  patch: |-\n    - op: add\n"
	fluxPatch  = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec:\n  patches:\n"
	helmHead   = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: flux-system}\nspec:\n" +
		"  chart:\n    spec:\n      chart: ./chart\n      sourceRef: {kind: GitRepository, name: flux-system}\n"
	application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web}\nspec:\n  destination: {namespace: web}\n" +
		"  source:\n    repoURL: https://example.com/repo\n    path: chart\n    helm:\n"
)

func newRoot(t *testing.T) string {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/project.txtar")
	if err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	if err := txtar.Write(archive, root); err != nil {
		t.Fatal(err)
	}
	return project.New(root, nil).Root
}

// edit returns the project with a file's unsaved text, and the offset of the marker in it.
func edit(root, name, marked string) (p *project.Project, path string, text []byte, offset int) {
	before, after, _ := strings.Cut(marked, marker)
	path, text = filepath.Join(root, name), []byte(before+after)
	return project.New(root, map[string][]byte{path: text}), path, text, len(before)
}

// completions lists, between bars, the texts that the items start with, some that they have, and some that they lack.
var completions = []struct{ name, file, text, first, has, lacks string }{
	{name: "new file", text: "‸", first: "apiVersion: |kind: |metadata:"},
	{name: "kinds of an apiVersion", text: "apiVersion: batch/v1\nkind: ‸", first: "CronJob|Job", lacks: "Pod|Widget"},
	{name: "all kinds", text: "kind: W‸", has: "Widget|Pod"},
	{name: "apiVersions of a kind", text: "apiVersion:‸\nkind: Widget", first: " example.com/v1| example.com/v1beta1", lacks: " v1| example.com/v1alpha1"},
	{name: "required first", text: deployment + "spec:\n  ‸", first: "selector:|template:|minReadySeconds: "},
	{name: "present left out", text: deployment + "spec:\n  replicas: 1\n  re‸\n  selector: {}", first: "template:", lacks: "replicas: |selector:"},
	{name: "key with a colon", text: deployment + "spec:\n  repl‸icas: 1", has: "replicas"},
	{name: "later document", text: deployment + "---\n" + widget + "  ‸\n---\n" + pod, first: "size: |enabled: ", lacks: "replicas: "},
	{name: "after a dash", text: pod + "  - ‸", first: "name: ", has: "image: "},
	{name: "first key of an item", text: pod + "  - na‸\n    image: x", first: "name: ", lacks: "image: "},
	{name: "list with no dash", text: pod + "    ‸", first: "- name: "},
	{name: "built-in enum", text: pod + "  - imagePullPolicy: ‸", first: "Always|IfNotPresent|Never"},
	{name: "flow", text: pod + "  - {name: a, ports: [{‸}]}", first: "containerPort: "},
	{name: "broken elsewhere", text: pod + "  - args: [\"a\n    image 'x\n    tty: ‸", first: "true|false"},
	{name: "enum that needs quotes", text: widget + "  size: ‸", first: `small|"on"`},
	{name: "enum in quotes", text: widget + "  size: '‸'", first: "small|on"},
	{name: "custom metadata", text: "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  ‸", has: "name: |labels:"},
	{name: "unknown kind's metadata", text: "apiVersion: other.io/v1\nkind: Thing\nmetadata:\n  ‸", has: "name: "},
	{name: "embedded metadata", text: widget + "  template:\n    metadata:\n      ‸", has: "labels:"},
	{name: "embedded kind", text: widget + "  template:\n    apiVersion: v1\n    kind: ConfigMap\n    ‸", has: "data:"},
	{name: "item of a List", text: "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Secret\n  ‸", has: "stringData:"},
	{name: "JSON", file: "a.json", text: `{"apiVersion": "v1", "kind": "Pod", "spec": {"‸"}}`, first: "containers"},
	{name: "file that brings its CRD's app down", file: "base/widget.yaml", text: widget + "  size: small\n  en‸\n  ports: [", has: "enabled: "},

	{name: "comment", text: deployment + "spec:\n  # ‸"},
	{name: "block scalar", text: "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n    kind: Pod\n    ‸"},
	{name: "no manifest", text: "on: push\njobs: {}\n‸"},
	{name: "another tool's kind", text: "kind: pipeline\nsteps: []\n‸"},
	{name: "not YAML", file: "README.md", text: deployment + "‸"},
	{name: "Chart.yaml", file: "chart/Chart.yaml", text: "apiVersion: v2\n‸"},

	{name: "template", file: "chart/templates/d.yaml", text: "{{- if .Values.x }}\napiVersion: {{ include \"v\" . }}\nkind: Deployment\nspec:\n  {{- with .Values.y }}\n  replicas: {{ . }}\n  {{- end }}\n  ‸\n{{- end }}", first: "selector:", lacks: "replicas: "},
	{name: "action", file: "chart/templates/d.yaml", text: deployment + "spec:\n  paused: {{ ‸ }}"},

	{name: "kustomization", file: "base/kustomization.yaml", text: overlay + "‸", has: "images:|namePrefix: ", lacks: "resources:"},
	{name: "inlined struct", file: "base/kustomization.yaml", text: "configMapGenerator:\n- ‸", has: "literals:|name: "},
	{name: "inline patch", file: "base/kustomization.yaml", text: overlay + "- patch: |-\n    apiVersion: example.com/v1\n    kind: Widget\n    metadata: {name: w}\n    spec:\n      s‸", first: "size: "},
	{name: "target outranks", text: fluxPatch + "  - patch: |\n      apiVersion: v1\n      kind: any\n      spec:\n        ‸\n    target:\n      kind: CronJob", first: "jobTemplate:|schedule: "},
	{name: "JSON patch's fields", file: "base/kustomization.yaml", text: jsonPatch + "      ‸", first: "path: |from: |value: "},
	{name: "JSON patch's path", text: fluxPatch + "  - target: {kind: Pod}\n    patch: |\n      - path: /spec/containers/0/im‸", has: "image|env"},
	{name: "JSON patch's empty path", text: fluxPatch + "  - target: {kind: Pod}\n    patch: |\n      - path: ‸", has: "/spec"},
	{name: "JSON patch's value", file: "base/kustomization.yaml", text: jsonPatch + "      path: /spec/ports/-\n      value:\n        ‸", first: "number: "},
	{name: "JSON patch file", file: "overlay/ops.yaml", text: "- op: add\n  path: /spec/size\n  value: ‸", first: "small"},

	{name: "values file", file: "chart/values-prod.yaml", text: "replicas: 2\n‸", first: "region: ", has: "image:|store:", lacks: "replicas: |db:"},
	{name: "values schema", file: "chart/ci/a-values.yaml", text: "image:\n  pullPolicy: ‸", first: "Always|Never"},
	{name: "own values", file: "chart/values.yaml", text: "image:\n  tag: a\n  pu‸\nreplicas: 1", first: "pullPolicy: ", lacks: "tag: |pu: "},
	{name: "subchart", file: "chart/values-prod.yaml", text: "store:\n  ‸", first: "persistent: |size: "},
	{name: "default", file: "chart/values-prod.yaml", text: "store:\n  size: ‸", first: "8Gi"},
	{name: "fields of a list's example", file: "chart/values-prod.yaml", text: "hosts:\n- ‸", first: "host: "},
	{name: "secret default", file: "chart/values-prod.yaml", text: "connection: ‸"},
	{name: "HelmRelease", file: "flux/release.yaml", text: helmHead + "  values:\n    replicas: 1\n    im‸\n    store: {}", has: "image:", lacks: "replicas: "},
	{name: "renamed HelmRelease", file: "generated/release.yaml", text: helmHead + "  values:\n    im‸", has: "image:"},
	{name: "patch of a HelmRelease", file: "generated/patch.yaml", text: "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: flux-system}\nspec:\n  values:\n    im‸", has: "image:"},
	{name: "file of a generated ConfigMap", file: "generated/settings.yaml", text: "im‸", has: "image:", lacks: "kind: "},
	{name: "valuesFiles of a HelmRelease", file: "generated/defaults.yaml", text: "im‸", has: "image:", lacks: "kind: "},
	{name: "valuesInline", file: "kustomization.yaml", text: "helmGlobals: {chartHome: .}\nhelmCharts:\n- name: chart\n  valuesInline:\n    im‸", has: "image:"},
	{name: "valuesObject", file: "argo/app.yaml", text: application + "      valuesObject:\n        image:\n          ‸", has: "tag: "},
	{name: "values as text", file: "argo/app.yaml", text: application + "      values: |\n        replicas: 1\n        sto‸\n", has: "store:"},
	{name: "values file of an Application", file: "argo/prod.yaml", text: "replicas: 1\nim‸", has: "image:"},
}

func TestComplete(t *testing.T) {
	root := newRoot(t)
	split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == '|' }) }
	for _, test := range completions {
		t.Run(test.name, func(t *testing.T) {
			if test.file == "" {
				test.file = "new.yaml"
			}
			for _, marked := range []string{test.text, "\ufeff# é\r\n" + strings.ReplaceAll(test.text, "\n", "\r\n")} {
				p, path, text, offset := edit(root, test.file, marked)
				items, err := Complete(t.Context(), p, path, text, offset)
				if err != nil {
					t.Fatal(err)
				}
				var got []string
				for _, item := range items {
					got = append(got, item.Text)
				}
				first := split(test.first)
				if !slices.Equal(got[:min(len(first), len(got))], first) || test.first+test.has == "" && len(got) > 0 {
					t.Errorf("got %q, want it to start with %q", got, first)
				}
				for _, want := range split(test.has) {
					if !slices.Contains(got, want) {
						t.Errorf("%q lacks %q", got, want)
					}
				}
				for _, unwanted := range split(test.lacks) {
					if slices.Contains(got, unwanted) {
						t.Errorf("%q has %q", got, unwanted)
					}
				}
			}
		})
	}
}

func TestHover(t *testing.T) {
	root := newRoot(t)
	const size = "`size` string, required\n\nHow big it is.\n\n- One of: `small`, `on`\n- Default: `small`\n\nRules:\n- size cannot change: `self == oldSelf`"
	for _, test := range []struct{ file, text, want string }{
		{"new.yaml", widget + "  si‸ze: small", size},
		{"new.yaml", widget + "  size: sm‸all", size},
		{"overlay/ops.yaml", "- op: add\n  path: /spec/si‸ze", size},
		{"new.yaml", "apiVersion: example.com/v1\nkind: Wid‸get", "`Widget` object\n\nA widget."},
		{"new.yaml", widget + "  po‸rts: []", "`ports` array of object"},
		{"new.yaml", widget + "  ena‸bled: true", "`enabled` boolean\n\n\\# !\\[x\\](http://example.com/x.png) \\<b\\>\\*a\\*\\</b\\> `code` \\`\\\\x1b"},
		{"new.yaml", widget + "  unkn‸own: 1", ""},
		{"new.yaml", "apiVersion: v1\nkind: Secret\nstringData:\n  a: hun‸ter2", "`a` string"},
		{"new.yaml", "apiVersion: v1\nkind: Secret\nstringData:\n  a:hun‸ter2", ""},
		{"chart/values-prod.yaml", "repl‸icas: 3", "`replicas` integer\n\nHow many Pods run.\nAt least one.\n\n- Default: `1`\n- Minimum: `1`"},
		{"chart/values-prod.yaml", "image: {t‸ag: a}", "`tag` string\n\nThe image's tag\n\n- Default: `1.0`"},
		{"chart/values-prod.yaml", "store: {si‸ze: a}", "`size` string\n\nThe volume's size\n\n- Default: `8Gi`"},
		{"chart/values-prod.yaml", "pass‸word: a", "`password` string"},
		{"chart/values-prod.yaml", "conn‸ection: a", "`connection` string"},
		{"flux/release.yaml", helmHead + "  values:\n    conn‸ection: a", "`connection` string"},
	} {
		p, path, text, offset := edit(root, test.file, test.text)
		info, err := Hover(t.Context(), p, path, text, offset)
		if err != nil {
			t.Fatal(err)
		}
		if info == nil {
			info = new(Info)
		}
		if info.Markdown != test.want {
			t.Errorf("%q:\ngot  %q\nwant %q", test.text, info.Markdown, test.want)
		}
	}
}

func TestSpansStayInTheText(t *testing.T) {
	root := newRoot(t)
	pieces := []string{"", " ", "\n", "\r\n", "\r", "\t", ":", ": ", "- ", "#", "\"", "'", "[", "]", "{", "}", ",", "{{", "}}", "{{/*", "|\n", "---\n", "&a ", "*a", "/", "é", "\xff"}
	rapid.Check(t, func(rt *rapid.T) {
		sample := rapid.SampledFrom(completions).Draw(rt, "sample")
		if sample.file == "" {
			sample.file = "new.yaml"
		}
		mutated := strings.ReplaceAll(sample.text, marker, "")
		for range rapid.IntRange(0, 6).Draw(rt, "edits") {
			start := rapid.IntRange(0, len(mutated)).Draw(rt, "start")
			end := min(start+rapid.IntRange(0, 3).Draw(rt, "removed"), len(mutated))
			mutated = mutated[:start] + rapid.SampledFrom(pieces).Draw(rt, "piece") + mutated[end:]
		}
		p, path, text, _ := edit(root, sample.file, mutated)
		// Package cursor tries every offset. Here one may cost a rendering.
		for range 3 {
			offset := len(text) - rapid.IntRange(0, len(text)).Draw(rt, "from the end")
			items, err := Complete(t.Context(), p, path, text, offset)
			if err != nil {
				rt.Fatal(err)
			}
			info, err := Hover(t.Context(), p, path, text, offset)
			if err != nil {
				rt.Fatal(err)
			}
			if info != nil {
				items = append(items, Item{Span: info.Span})
			}
			for _, item := range items {
				if s := item.Span; s.Start < 0 || s.End > len(text) || !s.Touches(offset) || strings.ContainsAny(mutated[s.Start:s.End]+item.Text, "\r\n") {
					rt.Fatalf("at %d of %q: %+v", offset, mutated, item)
				}
			}
		}
	})
}
