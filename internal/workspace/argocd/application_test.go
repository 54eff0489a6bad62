package argocd_test

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
)

func TestDirectory(t *testing.T) {
	folder := func(declaration string) repository {
		return repository{
			"a.yaml": declaration, "app/one.yaml": "# first\n---\n" + configMap("one", "k: v"), "app/deep/two.yml": configMap("two", ""),
			"app/three.json": "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\",\n\t\"metadata\": {\"name\": \"thr\\/ee\"}\n}\n", "app/four.txt": configMap("four", ""),
			"app/values.yaml": "port: 80\n", "app/package.json": `{"name": "x"}`, "app/five.yaml": "# +argocd:skip-file-rendering\n" + configMap("five", ""),
		}
	}
	runCases(t, map[string]testCase{
		"flat":          {files: folder(shop("app")), want: `shop rendered.*data.k=v @app/one.yaml:6.*name=thr/ee @app/three.json:3`, never: "two|four|five|port|package"},
		"recurse":       {files: folder(shop("app", "directory: {recurse: true}")), want: "=two.*=one"},
		"include":       {files: folder(shop("app", "directory: {recurse: true, include: '{*.yml,*.json}'}")), want: "=two.*=thr", never: "=one"},
		"exclude":       {files: folder(shop("app", "directory: {recurse: true, exclude: 'deep/*'}")), want: "=one", never: "=two"},
		"bad pattern":   {files: folder(shop("app", "directory: {include: 'o{'}")), want: "shop rendered", never: "=one"},
		"any extension": {files: folder(shop("app", "directory: {disableExtensionFilter: true}")), want: "=four"},
		"jsonnet":       {files: repository{"a.yaml": shop("app"), "app/a.jsonnet": "{}", "app/b.yaml": configMap("b", "")}, want: `partial \[app/a.jsonnet is Jsonnet`},
		"broken":        {files: repository{"a.yaml": shop("app"), "app/b.yaml": configMap("b", "") + "---\n" + configMap("c", "") + "x: @\n"}, want: "syntax app/b.yaml:10"},
		"no kind later": {files: repository{"a.yaml": shop("app"), "app/b.yaml": configMap("b", "") + "---\nport: 80\n"}, want: "missing-type app/b.yaml:6"},
		"CRLF and BOM":  {files: repository{"a.yaml": shop("app"), "app/b.yaml": "\uFEFF" + strings.ReplaceAll(configMap("b", "k: v"), "\n", "\r\n")}, want: "data.k=v @app/b.yaml:4"},
		"twice":         {files: repository{"a.yaml": shop("app"), "app/b.yaml": configMap("b", "k: first"), "app/c.yaml": configMap("b", "k: last")}, want: "warning build app/b.yaml:3.*=last", never: "=first"},
		"plugin":        {files: repository{"a.yaml": shop("app", "plugin: {name: vault}"), "app/b.yaml": configMap("b", "")}, want: `unrendered \[it uses the plugin vault`},
		"two tools":     {files: folder(shop("app", "directory: {recurse: true}", "helm: {releaseName: x}")), want: "error build a.yaml:9 .*both helm and directory"},
		"app of apps":   {files: repository{"a.yaml": declare("root", "source: {repoURL: "+url+", path: apps}"), "apps/shop.yaml": shop("app"), "app/b.yaml": configMap("b", "")}, want: "root rendered.*shop rendered.*name=b @app/b.yaml:3"},
		"applies itself": {
			files: repository{"apps/root.yaml": declare("root", "source: {repoURL: "+url+", path: apps}"), "apps/shop.yaml": shop("app"), "app/b.yaml": configMap("b", "")},
			want:  "^Application root rendered.*Application shop rendered", never: "(?s)Application shop.*Application ",
		},
	})
}

func TestWhichRepository(t *testing.T) {
	here := func(declaration string) repository {
		return repository{"a.yaml": declaration, "app/b.yaml": configMap("b", ""), "../outside/c.yaml": configMap("hidden", ""), "out": "-> ../outside", "linked/c.yaml": "-> ../../outside/c.yaml"}
	}
	runCases(t, map[string]testCase{
		"assumed":         {files: here(shop("app")), want: "shop rendered"},
		"assumed missing": {files: here(shop("apq")), want: "unrendered .crdkit cannot tell whether its source"},
		"assumed top":     {files: here(shop(".")), want: "unrendered .crdkit cannot tell whether its source"},
		"known missing":   {files: here(shop("apq")), settings: known, want: `error build a.yaml:8 path apq is not in the repository \(did you mean "app"`},
		"another":         {files: here(shop("app")), settings: app.Settings{Repositories: []string{"https://example.invalid/else/shop"}}, want: "unrendered .its repository is remote"},
		"tag":             {files: here(shop("app", "targetRevision: v1.2.0")), settings: known, want: "partial .it is pinned to v1.2.0.*name=b"},
		"tag missing":     {files: here(shop("apq", "targetRevision: 0123abc")), settings: known, want: "unrendered .*may exist at revision 0123abc"},
		"branch missing":  {files: here(shop("apq", "targetRevision: staging")), settings: known, want: "unrendered .*may exist at revision staging"},
		"main missing":    {files: here(shop("apq", "targetRevision: main")), settings: known, want: "shop failed"},
		"absolute":        {files: here(shop("/app")), settings: known, want: "a.yaml:8 .*absolute"},
		"a file":          {files: here(shop("app/b.yaml")), settings: known, want: "a.yaml:8 .*not a folder"},
		"dots":            {files: here(shop("../outside")), settings: known, want: "a.yaml:8 .*leads out", never: "hidden"},
		"linked folder":   {files: here(shop("out")), settings: known, want: "a.yaml:8 .*leads out", never: "hidden"},
		"linked file":     {files: here(shop("linked")), settings: known, want: "a.yaml:8 .*leads out", never: "hidden"},
		"values outside":  {files: withChart(here(shop("chart", "helm: {valueFiles: [../../outside/c.yaml]}"))), want: "a.yaml:9 .*leads out", never: "hidden"},
		"base outside": {
			files: repository{"a.yaml": shop("app"), "app/kustomization.yaml": "resources: [../../outside]", "../outside/kustomization.yaml": "resources: [c.yaml]", "../outside/c.yaml": configMap("hidden", "")},
			want:  "error build app/kustomization.yaml:1", never: "hidden",
		},
		"no path":    {files: here(declare("shop", "source: {repoURL: "+url+"}")), want: "a.yaml:6 .*neither a path nor a chart"},
		"no version": {files: here(declare("shop", "source: {repoURL: "+url+", chart: x}")), want: "a.yaml:6 .*needs a targetRevision"},
	})
}

func TestFork(t *testing.T) {
	fork := func(remote, path string) repository {
		return repository{
			"a.yaml": shop(path), "app/b.yaml": configMap("b", ""),
			".git/HEAD": "ref: refs/heads/main\n", ".git/objects/x": "", ".git/refs/x": "", ".git/config": "[remote \"origin\"]\nurl = " + remote + "\n",
		}
	}
	testkit.NeedProgram(t, "git")
	runCases(t, map[string]testCase{
		"same name":  {files: fork("https://example.invalid/me/shop", "app"), want: "shop rendered"},
		"missing":    {files: fork("https://example.invalid/me/shop", "apq"), want: "shop unrendered"},
		"other name": {files: fork("https://example.invalid/me/fleet", "app"), want: "shop unrendered"},
		"no fork":    {files: fork(url, "apq"), want: "shop failed"},
	})
}

// fakeFetcher records what it is asked for. It has no chart, and gives one folder for any other source.
type fakeFetcher struct {
	path  string
	asked []remote.Source
}

func (f *fakeFetcher) Folder() string { return f.path }

func (f *fakeFetcher) Fetch(_ context.Context, source remote.Source) (remote.Copy, error) {
	if f.asked = append(f.asked, source); source.Kind == remote.Chart {
		return remote.Copy{}, fmt.Errorf("the version is %w", remote.ErrNotFound)
	}
	return remote.Copy{Path: f.path, Name: "far"}, nil
}

func TestWhatIsFetched(t *testing.T) {
	const other = "https://example.invalid/other"
	for source, want := range map[string]remote.Source{
		"path: app, repoURL: " + other + ", targetRevision: HEAD":        {Kind: remote.Git, URL: other},
		"path: app, repoURL: " + other + ", targetRevision: '1.*'":       {Kind: remote.Git, URL: other, Version: "1.*"},
		"path: app, repoURL: " + url + ", targetRevision: v1.0.0":        {Kind: remote.Git, URL: url, Ref: "v1.0.0"},
		"path: app, repoURL: 'oci://example.invalid/a'":                  {Kind: remote.OCI, URL: "oci://example.invalid/a"},
		"chart: c, repoURL: example.invalid/charts, targetRevision: 1.x": {Kind: remote.Chart, URL: "oci://example.invalid/charts", Name: "c", Version: "1.x"},
	} {
		root := repository{"a.yaml": declare("shop", "source: {"+source+"}"), "app/b.yaml": configMap("near", ""), "../far/app/b.yaml": configMap("far", "")}.write(t)
		fetcher := &fakeFetcher{path: filepath.Join(root, "../far")}
		got := describe(t, open(t, root, app.Settings{Repositories: known.Repositories, Fetcher: fetcher}))
		if !reflect.DeepEqual(fetcher.asked, []remote.Source{want}) || !strings.Contains(got, "name=far @far/app/b.yaml:3") && !strings.Contains(got, "a.yaml:6 the version is not found") {
			t.Errorf("%s: asked for %v, and got\n%s", source, fetcher.asked, got)
		}
	}
}

func TestKustomize(t *testing.T) {
	overlay := func(source ...string) repository {
		return repository{
			"a.yaml":                 shop("app", source...),
			"app/kustomization.yaml": "resources: [web.yaml]\nimages: [{name: web, newName: mirror/web, newTag: '1'}]\ncommonAnnotations: {by: file}\n",
			"app/web.yaml":           "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{name: web, image: web}]}}}\n",
			"app/Chart.yaml":         "name: loses\n", "part/kustomization.yaml": "kind: Component\napiVersion: kustomize.config.k8s.io/v1alpha1\nnameSuffix: -part\n",
		}
	}
	outside := func(config string) repository {
		return repository{"a.yaml": shop("app"), "app/kustomization.yaml": "resources: [../b.yaml]", "b.yaml": configMap("b", ""), "argocd.yaml": config}
	}
	runCases(t, map[string]testCase{
		"detected":       {files: overlay("directory: {recurse: false}"), want: "image=mirror/web:1 @app/kustomization.yaml:2"},
		"names":          {files: overlay("kustomize: {namePrefix: a-, nameSuffix: -z, namespace: far}"), want: "name=a-web-z.*namespace=far @a.yaml:9"},
		"image":          {files: overlay("kustomize: {images: ['web:2']}"), want: "image=web:2 @a.yaml:9"},
		"image kept":     {files: overlay("kustomize: {images: ['web=*:$ARGOCD_APP_NAME']}"), want: "image=mirror/web:shop @a.yaml:9"},
		"bare image":     {files: overlay("kustomize: {images: [web]}"), want: "error build a.yaml:9"},
		"replicas":       {files: overlay("kustomize: {replicas: [{name: web, count: '3'}]}"), want: "replicas=3 @a.yaml:9"},
		"replicas of no": {files: overlay("kustomize: {replicas: [{name: wbe, count: 3}]}"), want: "error build a.yaml:9"},
		"labels":         {files: overlay("kustomize: {commonLabels: {a: $ARGOCD_APP_NAMESPACE}}"), want: "matchLabels.a=yard"},
		"no selector":    {files: overlay("kustomize: {commonLabels: {a: b}, labelWithoutSelector: true}"), want: "labels.a=b", never: "matchLabels|template.metadata.labels"},
		"taken":          {files: overlay("kustomize: {commonAnnotations: {by: app}}"), want: "a.yaml:9 .*already sets by .*forceCommonAnnotations"},
		"forced":         {files: overlay("kustomize: {commonAnnotations: {by: $app}, forceCommonAnnotations: true}"), want: `by=\$app`},
		"components":     {files: overlay("kustomize: {components: [../part, ../none], ignoreMissingComponents: true}"), want: "rendered.*name=web-part"},
		"no component":   {files: overlay("kustomize:", "  components: [../none]"), want: "error build a.yaml:10"},
		"patch":          {files: overlay("kustomize:", "  patches:", "  - target: {kind: Deployment}", "    patch: |", "      - {op: add, path: /spec/paused, value: true}"), want: "paused=true @a.yaml:13"},
		"restricted":     {files: outside(""), want: "error build app/kustomization.yaml:1"},
		"unrestricted":   {files: outside("kustomize.buildOptions: --load-restrictor LoadRestrictionsNone\n"), want: "shop rendered.*name=b"},
	})
}

func TestHelm(t *testing.T) {
	chart := func(source ...string) repository {
		return withChart(repository{
			"a.yaml": shop("chart", source...), "chart/one.yaml": "a: one\nb: one\nc: one\nd: one\n", "env/two.yaml": "b: two\n", "env/deep/a.yaml": "b: deep\n",
			"env/shop.txt": "text", "bad/list.yaml": "- a\n", "bad/broken.yaml": "a: b\nc: @\n",
		})
	}
	several := func(first, valueFile string) repository {
		r := chart()
		r["more/map.yaml"] = configMap("shop", "k: last")
		r["a.yaml"] = declare("shop", "sources:", "- {"+first+", helm: {valueFiles: ["+valueFile+"]}}", "- {repoURL: "+url+", ref: values}")
		return r
	}
	overridden := chart("helm: {releaseName: first, parameters: [{name: a, value: app}]}")
	overridden["chart/.argocd-source.yaml"] = "path: ignored\nhelm: {releaseName: second, valuesObject: {b: file}}\n"
	overridden["chart/.argocd-source-shop.yaml"] = "helm: {releaseName: third}\n"
	replaced := several("repoURL: "+url+", path: chart", "$values/env/two.yaml")
	replaced["a.yaml"] = strings.Replace(replaced["a.yaml"], "ref: values", "ref: values, path: more", 1)
	const far = "repoURL: 'https://example.invalid/charts', chart: c, targetRevision: 1.0.0"
	runCases(t, map[string]testCase{
		"detected": {files: chart(), want: "name=shop .*namespace=yard "},
		"release":  {files: chart("helm: {releaseName: r, namespace: ns, kubeVersion: 1.20.1, apiVersions: [x.example/v1]}"), want: "name=r .*namespace=ns .*version=v1.20.1 .*has=true"},
		"order": {
			files: chart("helm:", "  parameters: [{name: d, value: '1', forceString: true}, {name: d, value: '2'}, {name: e, value: '3'}]", "  values: 'c: text'", "  valueFiles: [one.yaml, /env/two.yaml]"),
			want:  `{"a":"one","b":"two","c":"text","d":"1","e":3}`,
		},
		"object hides text": {files: chart("helm: {values: 'a: text', valuesObject: {b: object}}"), want: `{"a":"own","b":"object"`},
		"commas":            {files: chart(`helm: {parameters: [{name: a, value: 'x,y\,$ARGOCD_APP_NAME$$$NONE'}, {name: b, value: '{x,y}'}]}`), want: `"a":"x,y,shop\$","b":\["x","y"\]`},
		"file parameter":    {files: chart("helm: {fileParameters: [{name: a, path: ../env/$ARGOCD_APP_NAME.txt}]}"), want: `"a":"text"`},
		"pattern":           {files: chart("helm: {valueFiles: ['/env/**/*.yaml']}"), want: `"b":"deep"`},
		"named keeps place": {files: chart("helm: {valueFiles: ['/env/**/*.yaml', /env/two.yaml]}"), want: `"b":"two"`},
		"missing":           {files: chart("helm:", "  valueFiles:", "  - onr.yaml"), want: `error build a.yaml:11 file onr.yaml .*"one.yaml"`},
		"ignored":           {files: chart("helm: {valueFiles: [none.yaml, 'none*'], ignoreMissingValueFiles: true}"), want: "shop rendered"},
		"no map":            {files: chart("helm: {valueFiles: [/bad/list.yaml]}"), want: "error syntax bad/list.yaml:1"},
		"broken":            {files: chart("helm: {valueFiles: [/bad/broken.yaml]}"), want: "error syntax bad/broken.yaml:2"},
		"plugin's scheme":   {files: chart("helm: {valueFiles: ['secrets://s.yaml']}"), want: "partial .*scheme secrets"},
		"broken text":       {files: chart("helm:", "  values: |", "    a: b", "    c: @"), want: "error syntax a.yaml:12"},
		"overridden":        {files: overridden, want: `name=third .*{"a":"app","b":"file"`},
		"ref":               {files: several("repoURL: "+url+", path: chart", "$values/env/two.yaml"), want: `rendered.*"b":"two"`},
		"no such ref":       {files: several("repoURL: "+url+", path: chart", "$valeus/two.yaml"), want: `a.yaml:7 no source has the ref "valeus"`},
		"remote":            {files: several(far, "$values/env/two.yaml"), want: `unrendered .its chart is remote\]`},
		"remote and typo":   {files: several(far, "$values/env/twp.yaml"), settings: known, want: "error build a.yaml:7 file env/twp.yaml"},
		"last wins":         {files: replaced, want: "rendered.*data.k=last @more/map.yaml:4", never: "data.all|warning"},
	})
}

func TestValuesLeadToWhereTheyAreWritten(t *testing.T) {
	chart := func(source ...string) repository {
		r := withChart(repository{"a.yaml": shop("chart", source...), "env/one.yaml": "# a\na: given\n", "env/text": "given"})
		r["chart/templates/map.yaml"] = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: {{ .Values.a }}\n"
		return r
	}
	inSet := chart()
	inSet["a.yaml"] = strings.Replace(set("{list: {elements: [{v: given}]}}", "shop", ""), "apps/web", "chart, helm: {parameters: [{name: a, value: '{{v}}'}]}", 1)
	runCases(t, map[string]testCase{
		"object":    {files: chart("helm:", "  valuesObject:", "    a: given"), want: "data.a=given @a.yaml:11"},
		"text":      {files: chart("helm:", "  values: |", "    # a", "    a: given"), want: "data.a=given @a.yaml:12"},
		"file":      {files: chart("helm: {valueFiles: [../env/one.yaml]}"), want: "data.a=given @env/one.yaml:2"},
		"parameter": {files: chart("helm:", "  parameters:", "  - name: a", "    value: given"), want: "data.a=given @a.yaml:12"},
		"from file": {files: chart("helm:", "  fileParameters:", "  - {name: a, path: /env/text}"), want: "data.a=given @a.yaml:11"},
		"element":   {files: inSet, want: "data.a=given @a.yaml:5"},
	})
}

func TestDeployer(t *testing.T) {
	const hook, helmHook, options = "argocd.argoproj.io/hook: ", "helm.sh/hook: ", "argocd.argoproj.io/sync-options: "
	for _, c := range []struct{ syncOptions, annotation, want string }{
		{"", "", "LastApplied"},
		{"ServerSideApply=true, Validate=false", "", "ServerSide"},
		{"ServerSideApply=true", options + "ServerSideApply=false", "LastApplied"},
		{"Validate=false", "", "LastApplied AllowsUnknownFields"},
		{"Replace=true, ServerSideApply=true", "", ""},
		{"Replace=true", options + "Force=true", "NeverUpdated"},
		{"", options + "Force=true", "LastApplied Force"},
		{"", hook + "PreSync", "LastApplied NeverUpdated"},
		{"", hook + "Skip", "Skip"},
		{"", helmHook + "'test, post-upgrade'", "LastApplied NeverUpdated"},
		{"", helmHook + "pre-delete", "LastApplied NeverUpdated"},
		{"", helmHook + "test", "Skip"},
		{"", helmHook + "crd-install", "LastApplied"},
	} {
		a := open(t, repository{
			"a.yaml":     declare("shop", "source: {repoURL: "+url+", path: app}", "syncPolicy: {syncOptions: ["+c.syncOptions+"]}"),
			"app/b.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b, annotations: {" + c.annotation + "}}\n",
		}.write(t), known).Apps[0]
		var got []string
		write := reflect.ValueOf(a.Prepare(objectsOf(t, a)[0]))
		for _, field := range []string{"Skip", "ServerSide", "LastApplied", "NeverUpdated", "Force", "AllowsUnknownFields", "NeedsNamespace"} {
			if !write.FieldByName(field).IsZero() {
				got = append(got, field)
			}
		}
		if strings.Join(got, " ") != c.want || a.Namespace != "yard" {
			t.Errorf("%+v: got %v in namespace %q", c, got, a.Namespace)
		}
	}
}

func TestClustersFollowDestinations(t *testing.T) {
	to := func(name, destination string) string {
		return strings.Replace(declare(name, "source: {repoURL: "+url+", path: app}"), "name: in-cluster", destination, 1)
	}
	apps := open(t, repository{
		"a/a.yaml": to("a", "name: in-cluster"), "b/b.yaml": to("b", "server: 'https://kubernetes.default.svc'"),
		"b/c.yaml": to("c", "name: edge"), "d/d.yaml": to("d", "name: edge"), "app/b.yaml": configMap("b", ""),
	}.write(t), known).Apps
	if len(apps) != 4 || apps[0].Cluster != apps[1].Cluster || apps[1].Cluster == apps[2].Cluster || apps[2].Cluster != apps[3].Cluster {
		t.Errorf("got %+v", apps)
	}
}

func TestEndlessChainsStop(t *testing.T) {
	for _, children := range []string{`"a"`, `"a" "b"`} {
		w := open(t, repository{
			"a.yaml": shop("chart"), "chart/Chart.yaml": "apiVersion: v2\nname: chain\nversion: 1.0.0\n",
			"chart/templates/apps.yaml": "{{ range list " + children + " }}\n" + declare("{{ $.Release.Name }}{{ . }}", "source: {repoURL: "+url+", path: chart}") + "{{ end }}",
		}.write(t), known)
		var rules []string
		for _, a := range w.Apps {
			for _, finding := range a.Findings {
				rules = append(rules, finding.Rule)
			}
		}
		if !reflect.DeepEqual(rules, []string{"limit"}) {
			t.Errorf("%s: %d apps, with %d findings", children, len(w.Apps), len(rules))
		}
	}
}
