package flux_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

var plain = configMap("a", "")

func TestSource(t *testing.T) {
	const url = "url: 'https://git.example/team/fleet'"
	ours := app.Settings{Repositories: []string{"git@git.example:team/fleet.git"}}
	named := func(path, kind, spec string) repository {
		return repository{"c/k.yaml": declare("shop", path, "kind: "+kind+", name: fleet") + source(kind, "fleet", spec), "app/a.yaml": plain}
	}
	with := func(spec string, more repository) repository {
		more["c/k.yaml"], more["app/a.yaml"] = shop()+source("GitRepository", "flux-system", spec), plain
		return more
	}
	runCases(t, map[string]testCase{
		"a typo in the bootstrap source": {files: repository{"c/k.yaml": declare("shop", "./apq", bootstrap), "app/a.yaml": plain}, want: `^failed\nerror c/k.yaml:6 path ./apq .*"app"`},
		"a typo in our source":           {files: named("./apq", "GitRepository", url), settings: ours, want: `^failed\nerror c/k.yaml:6`},
		"a typo in an unknown source":    {files: named("./apq", "GitRepository", url), want: `^unrendered its path`},
		"a typo in a tag":                {files: named("./apq", "GitRepository", url+", ref: {name: refs/tags/v1}"), settings: ours, want: `^unrendered its path`},
		"a path that exists":             {files: named("./app", "GitRepository", url), want: `^rendered.*name: a`},
		"another repository":             {files: named("./app", "GitRepository", "url: 'https://git.example/other'"), settings: ours, want: `^unrendered .*another repository`},
		"the top of an unknown source":   {files: named("./", "OCIRepository", "url: 'oci://registry.example/fleet'"), want: `^unrendered .*cannot tell whether`},
		"the top of an OCI flux-system":  {files: repository{"c/k.yaml": declare("shop", "./", "kind: OCIRepository, name: flux-system")}, want: `^unrendered`},
		"a path that is a file":          {files: named("./app/a.yaml", "GitRepository", url), want: `^failed.*not a folder`},
		"default exclusions":             {files: with(url, repository{"app/.sops.yaml": "rules: []"}), want: `^rendered`},
		"a pattern replaces them":        {files: with("ignore: '*.md'", repository{"app/.sops.yaml": "rules: []"}), want: `error app/.sops.yaml`},
		"an ignored path":                {files: with("ignore: /app", repository{}), want: `^failed.*not in the artifact`},
		"a path that is not checked out": {files: with("sparseCheckout: [c]", repository{}), want: `^failed.*not in the artifact`},
		"a sparse .sourceignore":         {files: with("sparseCheckout: [./app]", repository{".sourceignore": "a.yaml"}), want: `^rendered.*name: a`},
		"a missing sparse folder":        {files: with("sparseCheckout: [app, gone]", repository{}), want: `^failed\nerror c/k.yaml:12 the folder gone`},
		"a submodule":                    {files: with(url, repository{"app/sub/.git": "", "app/sub/b.yaml": configMap("b", "")}), want: `^rendered`, never: `name: b`},
		"a submodule that is asked for":  {files: with("recurseSubmodules: true", repository{"app/sub/.git": "", "app/sub/b.yaml": configMap("b", "")}), want: `name: b`},
		"a file from an included source": {
			files: with("include: [{repository: {name: base}}]", repository{"app/kustomization.yaml": "resources: [a.yaml, ../base]"}),
			want:  `^partial .*includes other repositories\nwarning app/kustomization.yaml:1`,
		},
	})
}

func TestArtifactHasNoSymbolicLinks(t *testing.T) {
	root := repository{"c/k.yaml": shop(), "app/kustomization.yaml": "resources: [link.yaml]", "a.yaml": plain}.write(t)
	if err := os.Symlink("../a.yaml", filepath.Join(root, "app/link.yaml")); err != nil {
		t.Skip(err)
	}
	if got := describe(t, appNamed(t, open(t, root, workspace.Options{}), "shop")); !strings.HasPrefix(got, "failed") || !strings.Contains(got, "symbolic links") {
		t.Error(got)
	}
}

func TestRepositoryAtTheTopOfAnFS(t *testing.T) {
	source := files.FromFS(fstest.MapFS{
		"c/k.yaml": {Data: []byte(shop())}, "app/a.yaml": {Data: []byte(plain)}, "app/values.yaml": {Data: []byte("a: 1")}, ".sourceignore": {Data: []byte("/app/values.yaml")},
	})
	if got := describe(t, appNamed(t, open(t, ".", workspace.Options{Files: source}), "shop")); !strings.HasPrefix(got, "rendered") || !strings.Contains(got, "name: a") {
		t.Error(got)
	}
}

func TestArtifactGenerator(t *testing.T) {
	copies := func(from string, operations ...string) repository {
		return repository{
			"c/k.yaml": declare("shop", "./out", "kind: ExternalArtifact, name: made") + "apiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\n" +
				"metadata: {name: g, namespace: flux-system}\nspec:\n  sources: [{alias: repo, " + from + "}]\n  artifacts:\n  - name: made\n    copy:\n    - {" + strings.Join(operations, "}\n    - {") + "}\n",
			"app/a.yaml": plain, "app/deep/b.yaml": configMap("b", ""), "other/a.yaml": configMap("other", ""), "other/broken.yaml": "key: value\n", "other/ignore": "a.yaml",
		}
	}
	const all = "from: '@repo/app/**', to: '@artifact/out/'"
	patterned := func(name string) repository {
		r := copies(bootstrap, "from: '@repo/all/{app}/**', to: '@artifact/out/'")
		r["c/k.yaml"] = strings.NewReplacer("- name: made", "- name: 'm{app}'", "  artifacts:", "  pathPattern: '@repo/all/{app}'\n  artifacts:").Replace(r["c/k.yaml"])
		r["all/"+name+"/a.yaml"], r["all/Z/b.yaml"] = plain, configMap("b", "")
		return r
	}
	runCases(t, map[string]testCase{
		"a pathPattern":          {files: patterned("Ade"), want: `^rendered.*name: a`, never: `name: b`},
		"one with no such match": {files: patterned("other"), want: `^unrendered .*no ArtifactGenerator`},
		"a folder's content":     {files: copies(bootstrap, all), want: `^rendered.*name: a\n.*name: b`},
		"a folder":               {files: copies(bootstrap, "from: '@repo/app/', to: '@artifact/out'"), want: `^rendered.*name: a\n.*name: b`},
		"a pattern":              {files: copies(bootstrap, "from: '@repo/*/a.yaml', to: '@artifact/out/'"), want: `^rendered.*name: a\n.*name: other`},
		"an exclusion":           {files: copies(bootstrap, all+", exclude: ['deep/**']"), want: `^rendered.*name: a`, never: `name: b`},
		"the later file wins":    {files: copies(bootstrap, all, "from: '@repo/other/a.yaml', to: '@artifact/out'"), want: `^rendered.*name: other`, never: `name: a\n`},
		"no .sourceignore":       {files: copies(bootstrap, all, "from: '@repo/other/ignore', to: '@artifact/.sourceignore'"), want: `^rendered.*name: a\n`},
		"the original's line":    {files: copies(bootstrap, "from: '@repo/other/**', to: '@artifact/out/'"), want: `error other/broken.yaml:1`},
		"no match":               {files: copies(bootstrap, "from: '@repo/apq/**', to: '@artifact/out/'"), want: `^failed\nerror c/k.yaml:17 nothing to copy`},
		"no match elsewhere":     {files: copies("kind: Bucket, name: b", "from: '@repo/apq/**', to: '@artifact/out/'"), want: `^unrendered`},
		"all of another":         {files: copies("kind: Bucket, name: b", "from: '@repo/**', to: '@artifact/out/'"), want: `^unrendered`},
		"an unknown alias":       {files: copies(bootstrap, "from: '@rep/app/**', to: '@artifact/out/'"), want: `^failed.*alias "rep"`},
		"a bad exclusion":        {files: copies(bootstrap, all+", exclude: ['[']"), want: `^failed.*malformed`},
		"a way out":              {files: copies(bootstrap, "from: '@repo/app/**', to: '@artifact/../out/'"), want: `^failed.*not beneath`},
		"another path":           {files: copies(bootstrap, "from: '@repo/app/**', to: '@artifact/owt/'"), want: `^failed\nerror c/k.yaml:6 .*"owt"`},
		"Merge":                  {files: copies(bootstrap, all, "from: '@repo/other/a.yaml', to: '@artifact/out/', strategy: Merge"), want: `^unrendered .*Merge`},
		"Extract":                {files: copies(bootstrap, all+", strategy: Extract"), want: `^unrendered .*Extract`},
		"a cycle":                {files: copies("kind: ExternalArtifact, name: made", all), want: `^unrendered .*chain`},
	})
}

func TestBuild(t *testing.T) {
	const fluxCRD = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}\n"
	hiddenPatch := func(spec ...string) repository {
		return repository{
			"c/k.yaml": shop(spec...), "app/a.yaml": plain, "app/kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]\n",
			"app/p.yaml": "apiVersion: " + encrypted + "\nkind: " + encrypted + "\nmetadata: {name: " + encrypted + "}\n" + sopsBlock,
		}
	}
	runCases(t, map[string]testCase{
		"null fields":            {files: repository{"c/k.yaml": shop("patches:", "components:", "targetNamespace:", "postBuild: {substituteFrom: null}"), "app/a.yaml": plain}, want: `^rendered.*name: a`},
		"a field that v1 lacks":  {files: repository{"c/k.yaml": shop("patchesStrategicMerge: [{kind: Absent}]"), "app/a.yaml": plain}, want: `^rendered`},
		"a malformed spec":       {files: repository{"c/k.yaml": shop("postBuild: {substitute: {A: 3}}")}, want: `^failed\nerror c/k.yaml:7 spec.postBuild.substitute .*quotes`},
		"one that a CRD reports": {files: repository{"c/k.yaml": shop("force: maybe") + fluxCRD}, want: `^unrendered its spec.force`},
		"one with a variable":    {files: repository{"c/k.yaml": shop("force: ${FORCE}")}, want: `^unrendered its spec.force`},
		"metadata is kept as it is": {
			files: repository{"c/k.yaml": shop("commonMetadata: {labels: {l: 'yes', m: '2'}}"), "app/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {k: 1, m: old}}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: b, labels: null}\n"},
			want:  `k: 1\n    l: "yes"\n    m: "2".*l: "yes"\n    m: "2"\n  name: b`,
		},
		"a stray file":        {files: repository{"c/k.yaml": shop(), "app/a.yaml": plain, "app/values.yaml": "a: 1\n"}, want: `^partial\nerror app/values.yaml:1`},
		"a missing component": {files: repository{"c/k.yaml": shop("components: [../gone]"), "app/a.yaml": plain}, want: `error c/k.yaml:7 .*gone`},
		"a remote component":  {files: repository{"c/k.yaml": shop("components: ['https://git.example/x']"), "app/a.yaml": plain}, want: `^failed\nerror c/k.yaml:7 .*local and relative`},
		"a broken top":        {files: repository{"c/k.yaml": shop(), "app/kustomization.yaml": "resources:\n- a\n b: [\n"}, want: `^failed\nerror app/kustomization.yaml:[34]`},
		"commonMetadata":      {files: repository{"c/k.yaml": shop("commonMetadata: {labels: {l: '1'}, annotations: {k: v}}"), "app/a.yaml": plain}, want: `annotations:\n    k: v\n  labels:\n    l: "1"`},
		"an encrypted patch":  {files: hiddenPatch("decryption: {provider: sops}"), want: `^partial app/p.yaml is encrypted`, never: `error`},
		"one never decrypted": {files: hiddenPatch(), want: `\nerror `},
	})
}

func TestNameMustFitInALabel(t *testing.T) {
	name := strings.Repeat("n", 64)
	w := open(t, repository{"c/k.yaml": declare(name, "./app", bootstrap), "app/a.yaml": plain}.write(t), workspace.Options{})
	if got := describe(t, appNamed(t, w, name)); !strings.Contains(got, "error c/k.yaml:3 Flux puts this name in a label") {
		t.Error(got)
	}
}

func TestSubstitution(t *testing.T) {
	const (
		inline     = "postBuild: {substitute: {TONE: warm}}"
		fromMap    = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
		fromSecret = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"
		secret     = "apiVersion: v1\nkind: Secret\nmetadata: {name: vars, namespace: flux-system}\nstringData: {KEY: hunter2}\n"
	)
	uses := func(cluster, data string) repository {
		return repository{"c/k.yaml": cluster, "app/a.yaml": configMap("a", data)}
	}
	child := func(data string, spec ...string) repository {
		return repository{"c/k.yaml": declare("top", "./apps", bootstrap, fromSecret), "apps/k.yaml": shop(spec...), "app/a.yaml": configMap("a", data)}
	}
	runCases(t, map[string]testCase{
		"unset":                  {files: uses(shop(inline), "k: '${TONF}'"), want: `error app/a.yaml:4 variable \$\{TONF\} is not set .*"TONE"`},
		"unset, beside defaults": {files: uses(shop(inline), "j: '${X:=a}',\n k: '${X}'"), want: `^partial\nerror app/a.yaml:5 [^\n]*\napiVersion`},
		"unset, in a key":        {files: uses(shop(inline), "'${X}': v"), want: `error app/a.yaml:4 variable`},
		"unset, in a script":     {files: repository{"c/k.yaml": shop(inline), "app/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  run: |\n    cd\n    cd ${HOME}\n"}, want: `error app/a.yaml:7`},
		"unset, in a Secret":     {files: repository{"c/k.yaml": shop(inline), "app/a.yaml": strings.Replace(secret, "hunter2", "'${hunter2}'", 1)}, want: `error app/a.yaml:4 a variable`, never: `error.*hunter2`},
		"null":                   {files: uses(shop("postBuild: {substitute: {A: a, B: null}}"), "k: '${B}'"), want: `error .*\$\{B\} is not set`},
		"lenient":                {files: uses(shop(inline), "k: 'a${X}b'"), settings: app.Settings{LenientVariables: true}, want: `^rendered.*k: ab`},
		"no variables":           {files: uses(shop("postBuild: {}"), "k: '${X:=a}'"), want: `^rendered.*k: \$\{X:=a\}`},
		"always":                 {files: uses(shop("postBuild: {substituteStrategy: Always}"), "k: '${X:=a}'"), want: `^rendered.*k: a`},
		"the order":              {files: uses(shop("postBuild: {substitute: {B: inline, C: inline}, substituteFrom: [{kind: ConfigMap, name: vars}]}")+configMap("vars", "A: map, B: map, D: null"), "k: '${A} ${B} ${C}${D}'"), settings: app.Settings{Variables: map[string]string{"C": "set"}}, want: `k: map inline set\n`},
		"a known ConfigMap":      {files: uses(shop(fromMap)+configMap("vars", "A: a"), "k: '${X}'"), want: `error .*not set`},
		"an absent ConfigMap":    {files: uses(shop(fromMap), "k: '${X}'"), want: `^rendered\nunknown data.k X`},
		"it may beat a default":  {files: uses(shop(fromMap), "k: '${X:=a}'"), want: `^rendered\nunknown data.k X.*k: a`},
		"it cannot have ${1}":    {files: uses(shop(fromMap), "k: '${1}'"), want: `error app/a.yaml:4 variable \$\{1\}`},
		"a Secret's key":         {files: uses(shop(fromSecret)+secret, "k: '${KEY}'"), want: `^rendered\nunknown data.k KEY`, never: `hunter2`},
		"a part of its value":    {files: uses(shop(fromSecret)+secret, "k: '${KEY:1:2}'"), want: `^rendered\nunknown data.k KEY`},
		"a key that it lacks":    {files: uses(shop(fromSecret)+secret, "k: '${X}'"), want: `error .*not set`},
		"a bad name":             {files: uses(shop(fromMap)+configMap("vars", "a.b: c"), ""), want: `error c/k.yaml:12 .*"a.b"`},
		"a bad name, unused":     {files: repository{"c/k.yaml": shop("postBuild: {substitute: {a.b: c}}"), "app/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}}\n"}, want: `^rendered`},
		"a bad expression":       {files: uses(shop(inline), "j: a,\n k: '${a.b}'"), want: `error app/a.yaml:5 Flux cannot substitute the variables here: missing closing brace`},
		"a crash":                {files: uses(shop(inline), "k: '${TONE:1:9223372036854775807}'"), want: `error app/a.yaml:4 .*crashes`},
		"past the limit":         {files: uses(shop("postBuild: {substitute: {A: aaaaaaaaaa}}"), "k: '"+strings.Repeat("${A//a/", 12)+"b"+strings.Repeat("}", 12)+"'"), want: `error app/a.yaml:4 .*limit`},
		"a value breaks YAML":    {files: repository{"c/k.yaml": shop("postBuild: {substitute: {A: 'a: b'}}"), "app/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  k: ${A}\n"}, want: `error app/a.yaml:5 [^\n]*here: mapping values`},
		"names collide":          {files: repository{"c/k.yaml": shop(inline), "app/a.yaml": configMap("warm", ""), "app/b.yaml": configMap("${TONE}", "")}, want: `error app/b.yaml:3 .*two objects are ConfigMap warm`},
		"a parent's value":       {files: child("k: '${HOST}'", "postBuild: {substitute: {HOST: 'a.${ZONE}'}}"), want: `^rendered\nunknown data.k ZONE`},
		"a parent's namespace":   {files: child("", "targetNamespace: ${NS}", inline), want: `^rendered\nunknown metadata.namespace NS`},
		"the same, no postBuild": {files: child("", "targetNamespace: ${NS}"), want: `^rendered\nunknown metadata.namespace NS`},
		"a parent's component":   {files: child("", "components: ['../${PART}']"), want: `^partial .*variable with no value`, never: `error`},
	})
}
