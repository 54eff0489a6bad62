package flux_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"github.com/fluxcd/pkg/sourceignore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

// example is a repository with one Flux Kustomization.
type example struct {
	files   repository
	spec    map[string]any
	stored  map[string]string
	lenient bool
}

var examples = rapid.Custom(func(t *rapid.T) example {
	one := func(of ...string) string { return rapid.SampledFrom(of).Draw(t, "") }
	// oneIn is evenly spread, which rapid's integers are not.
	oneIn := func(n uint64) bool { return rapid.Uint64().Draw(t, "")*0x9e3779b97f4a7c15>>33%n == 1 }
	value := func() string {
		if oneIn(12) {
			return one("${UNSET}", "'${A'", "${COLON}", "${1}", "${UNSET^^}")
		}
		return one("plain", "${A}", "'${B}'", "x-${A}-${B:=b}", "${UNSET:=default}", "$${UNSET}", "$A", "${A^^}", "${#A}", "${A:1:2}",
			"${UNSET:-${A}}", "${A//a/o}", "'yes'", `"one\n${A}\n"`, strings.Repeat("long ", 15)+"${UNSET:=two words}")
	}
	object := func(name string) string {
		annotations := one("{}", "{}", "{note: '${A}'}", "{kustomize.toolkit.fluxcd.io/substitute: disabled}", "{config.kubernetes.io/local-config: 'true'}")
		if oneIn(8) {
			name = one("${A}", "alpha")
		}
		return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  annotations: %s\ndata:\n  key: %s\n", name, annotations, value())
	}
	e := example{spec: map[string]any{"path": one("./app", "app/", "/app", "../app")}, lenient: oneIn(4), files: repository{
		"app/web.yaml":               "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: 'web:1'}]}\n",
		"extra/kustomization.yaml":   "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [extra.yaml]\n",
		"extra/extra.yaml":           object("extra"),
		"outside.yaml":               object("outside"),
		"app/one.yaml":               object("one") + "---\n" + object("two"),
		"app/deep/er/three.yml":      object("three"),
		"app/notes.txt":              "not YAML: [",
		"app/four.json":              `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "four"}}`,
		"app/part/five.yaml":         object("five"),
		"app/part/unlisted/six.yaml": object("six"),
	}}
	if oneIn(2) {
		e.files["app/part/"+one("kustomization.yaml", "kustomization.yml", "Kustomization")] = "namePrefix: part-\nresources: [five.yaml]\n"
	}
	if oneIn(3) {
		e.files["app/"+one("kustomization.yaml", "Kustomization")] = one(
			"resources: [web.yaml, one.yaml]\n", "resources: [web.yaml, ../outside.yaml, four.json]\nnamespace: own\nunknown: key\n", "resources: []\n", "",
			"resources: [web.yaml, part]\nimages: [{name: web, newTag: '2'}]\n", "resources: [absent.yaml]\n",
			"configMapGenerator: [{name: made, literals: ['key=${A}']}]\n")
	}
	if oneIn(4) {
		e.files["app/"+one("values.yaml", ".sops.yaml", ".github/ci.yml")] = "replicas: 2\n"
	}
	if oneIn(3) {
		e.files[one("", "app/", "app/deep/")+".sourceignore"] = one("values.yaml\n", "*.yml\n", "/deep\n", "/*\n!/app\n", "part/\n!five.yaml\n", "# nothing\n")
	}
	type fields = map[string]any
	for _, field := range []struct {
		name    string
		choices []any
	}{
		{"targetNamespace", []any{"shop"}}, {"namePrefix", []any{"p-"}}, {"nameSuffix", []any{"-s"}}, {"ignoreMissingComponents", []any{true}},
		{"buildMetadata", []any{[]any{"originAnnotations"}, []any{"transformerAnnotations"}}},
		{"components", []any{[]any{"../extra"}, []any{"../extra"}, []any{"../absent", "../extra"}, []any{"/extra"}}},
		{"images", []any{[]any{fields{"name": "web", "newName": "other"}}, []any{fields{"name": "web", "newTag": "${A}"}}}},
		{"patches", []any{
			[]any{fields{"target": fields{"kind": "Pod"}, "patch": `[{"op": "add", "path": "/spec/hostname", "value": "${A}"}]`}},
			[]any{fields{"patch": "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: side, image: side}]}\n"}},
			[]any{fields{"target": fields{"kind": "Pod"}, "patch": `[{"op": "remove", "path": "/spec/absent"}]`}},
		}},
	} {
		if oneIn(3) {
			e.spec[field.name] = rapid.SampledFrom(field.choices).Draw(t, field.name)
		}
	}
	postBuild := fields{}
	if !oneIn(5) {
		postBuild["substitute"] = fields{"A": one("alpha", "alpha", "12", "true", "al\npha"), "B": one("beta", "", "1e3"), "COLON": "a: b: c"}
	}
	if oneIn(3) {
		e.stored = map[string]string{"A": "stored", one("B", "UNSET", "UNSET", "not-allowed"): "stored\n"}
		postBuild["substituteFrom"] = []any{fields{"kind": "ConfigMap", "name": "variables"}}
	}
	if oneIn(4) {
		postBuild["substituteStrategy"] = "Always"
	}
	if !oneIn(6) {
		e.spec["postBuild"] = postBuild
	}
	e.spec["sourceRef"] = fields{"kind": "GitRepository", "name": "flux-system"}
	return e
})

func (e example) kustomization() unstructured.Unstructured {
	return unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
		"metadata": map[string]any{"name": "shop", "namespace": "flux-system"}, "spec": e.spec,
	}}
}

// configMapClient serves the one call that Flux's substitution makes.
type configMapClient struct {
	client.Client
	data map[string]string
}

func (c configMapClient) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.(*corev1.ConfigMap).Data = c.data
	return nil
}

// unpack copies what source-controller would archive.
func unpack(t *testing.T, root string) string {
	split := func(path string) []string { return strings.Split(path, string(filepath.Separator)) }
	patterns, err := sourceignore.LoadIgnorePatterns(root, split(root))
	Check(t, err)
	matcher := sourceignore.NewDefaultMatcher(nil, split(root))
	if len(patterns) > 0 {
		matcher = sourceignore.NewMatcher(append(sourceignore.VCSPatterns(split(root)), patterns...))
	}
	artifact := repository{}.write(t)
	Check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || matcher.Match(split(path), entry.IsDir()) {
			return err
		}
		target := filepath.Join(artifact, strings.TrimPrefix(path, root))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o700)
		}
		content, err := os.ReadFile(path)
		return errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, content, 0o600))
	}))
	return artifact
}

// buildAsFlux takes the steps of kustomize-controller's generate and build.
func (e example) buildAsFlux(ctx context.Context, artifact string) (string, error) {
	folder := filepath.Join(artifact, "app")
	if _, err := fluxkustomize.NewGenerator(artifact, e.kustomization()).WriteFile(folder); err != nil {
		return "", err
	}
	built, err := fluxkustomize.SecureBuild(artifact, folder, false)
	if err != nil {
		return "", err
	}
	for _, object := range built.Resources() {
		postBuild, ok := e.spec["postBuild"].(map[string]any)
		if !ok {
			break
		}
		replaced, err := fluxkustomize.SubstituteVariables(ctx, configMapClient{data: e.stored}, e.kustomization(), object,
			fluxkustomize.SubstituteWithStrict(!e.lenient), fluxkustomize.SubstituteWithAlways(postBuild["substituteStrategy"] == "Always"))
		if err == nil && replaced != nil {
			_, err = built.Replace(object)
		}
		if err != nil {
			return "", err
		}
	}
	text, err := built.AsYaml()
	return string(text), err
}

func TestBuildsAgreeWithFlux(t *testing.T) {
	const count = 60
	failures := 0
	for seed := range count {
		e := examples.Example(seed)
		declaration, err := yaml.Marshal(e.kustomization().Object)
		Check(t, err)
		stored, err := yaml.Marshal(map[string]any{"data": e.stored})
		Check(t, err)
		e.files["cluster/shop.yaml"] = string(declaration) + "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: variables, namespace: flux-system}\n" + string(stored)
		root := e.files.write(t)
		want, failure := e.buildAsFlux(t.Context(), unpack(t, root))
		ours := appNamed(t, open(t, root, workspace.Options{Settings: app.Settings{LenientVariables: e.lenient}}), "shop")
		finding, failed := ours.FirstError()
		switch got := output(ours); {
		case failed != (failure != nil) || len(ours.Missing) > 0:
			t.Errorf("seed %d: Flux: %v\nours: %q, missing %q\n%v", seed, failure, finding.Message, ours.Missing, e.files)
		case failed:
			failures++
		case got != want:
			t.Errorf("seed %d: Flux built\n%s\nand we\n%s\n%v", seed, want, got, e.files)
		}
	}
	t.Logf("%d of %d fail in both", failures, count)
	if failures < count/10 || failures > count*2/3 {
		t.Errorf("%d of %d examples fail to build, so they try too little of one outcome", failures, count)
	}
}
