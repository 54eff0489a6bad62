package upstream

import (
	"path/filepath"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// kustomizeError builds a base, from two overlays above it. content is that of the base's a.yaml.
func kustomizeError(t *testing.T, kustomization, content string) string {
	t.Helper()
	disk := filesys.MakeFsInMemory()
	for name, text := range map[string]string{
		"/top/kustomization.yaml":    "resources: [../middle]",
		"/middle/kustomization.yaml": "resources: [../base]",
		"/base/kustomization.yaml":   kustomization,
		"/base/a.yaml":               content,
	} {
		Check(t, disk.WriteFile(name, []byte(text)))
	}
	_, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, "/top")
	if err == nil {
		t.Fatal("the build succeeds")
	}
	return err.Error()
}

func TestKustomizeMessages(t *testing.T) {
	matchers := map[string]func(string) bool{
		"helm": KustomizeNeedsHelm, "plugin": KustomizeNeedsPlugin, "target": KustomizeLacksTarget, "parse": KustomizeCannotParse,
		"key": func(message string) bool {
			return KustomizeInvalidKey(message) == "tag" || KustomizeInvalidKey(message) == "newTag"
		},
	}
	const resource, pod = "resources: [a.yaml]", "{apiVersion: v1, kind: Pod, metadata: {name: a}}"
	for _, c := range []struct{ matcher, kustomization, content, cause string }{
		{"helm", "helmCharts: [{name: a}]", "", "must specify --enable-helm"},
		{"plugin", "generators: [a.yaml]", pod, "loading generator plugins: failed to load generator: external plugins disabled; unable to load external plugin 'Pod'"},
		{"key", "tag: []", "", `invalid Kustomization: json: unknown field "tag"`},
		{"key", "images: [{newTag: 1}]", "", "invalid Kustomization: json: cannot unmarshal number into Go struct field Image.images.newTag of type string"},
		{"", "kind: Other\nnamespace: a", "", "kind should be Kustomization or Component"},
		{"target", "patches: [{path: a.yaml}]", pod, "no matches for Id Pod.v1/a"},
		{"target", "patchesStrategicMerge: [a.yaml]", pod, "no matches for Id Pod.v1/a"},
		{"target", "replacements: [{source: {kind: Pod}, targets: [{select: {kind: Job}}]}]", "", "nothing selected by Pod"},
		{"target", "configMapGenerator: [{name: a, behavior: merge, literals: [a=b]}]", "", "ConfigMap a does not exist; cannot merge or replace"},
		{"target", "replicas: [{name: a, count: 1}]", "", "resource with name a does not match a config with the following GVK [Deployment StatefulSet ReplicaSet ReplicationController]"},
		{"target", "vars: [{name: A, objref: {apiVersion: v1, kind: Pod, name: a}}]", "", "var A cannot be mapped to a field in the set of known resources"},
		{"parse", resource, "a: b: c", "MalformedYAMLError: yaml: mapping values are not allowed in this context in File: a.yaml"},
		{"parse", resource, "a: b", "missing Resource metadata"},
		{"parse", resource, "[a]", "missing Resource metadata"},
		{"parse", resource, "{apiVersion: v1, metadata: {name: a}}", "missing kind"},
		{"parse", resource, "{apiVersion: v1, kind: Pod}", "missing metadata.name"},
		{"parse", resource, pod + "\n--- a\n" + pod, "invalid document separator: --- a"},
		{"parse", "patches: [{path: a.yaml}]", "a: b", `unable to parse SM or JSON patch from [path: "a.yaml"]`},
		{"", resource, pod + "\n---\n" + pod, "may not add resource with an already registered id: Pod.v1/a"},
	} {
		t.Run(c.matcher, func(t *testing.T) {
			message := kustomizeError(t, c.kustomization, c.content)
			for name, matches := range matchers {
				if got := matches(message); got != (name == c.matcher) {
					t.Errorf("%s is %t for %s", name, got, message)
				}
			}
			if got := KustomizeCause(message); got != c.cause {
				t.Errorf("the cause is %q, want %q, in %s", got, c.cause, message)
			}
		})
	}
}

func TestKustomizeFailedFolder(t *testing.T) {
	for _, kustomization := range []string{"patchs: []", "replicas: [{name: a, count: 1}]"} {
		if message := kustomizeError(t, kustomization, ""); filepath.Base(KustomizeFailedFolder(message)) != "base" {
			t.Errorf("got %q in %s", KustomizeFailedFolder(message), message)
		}
	}
}
