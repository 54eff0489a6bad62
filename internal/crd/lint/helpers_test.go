package lint

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
)

const pages = "../../../docs/rules*.md"

var baseBlock = regexp.MustCompile("(?s)## Lint\n.*?```yaml\n(.*?)```")

// baseCRD is the one that the docs show.
func baseCRD(t *testing.T) string {
	for _, page := range Must(filepath.Glob(pages))(t) {
		if match := baseBlock.FindSubmatch(Must(os.ReadFile(page))(t)); match != nil {
			return string(match[1])
		}
	}
	t.Fatal("the docs show no CRD under Lint")
	return ""
}

// crdWith merges a fragment into the base CRD, as the docs describe. One that does not parse stands for itself.
func crdWith(t *testing.T, fragment string) string {
	var crd map[string]any
	Check(t, yaml.Unmarshal([]byte(baseCRD(t)), &crd))
	var parts map[string]map[string]any
	if yaml.Unmarshal([]byte(strings.ReplaceAll(fragment, "<300 KiB of text>", strings.Repeat("x", 300<<10))), &parts) != nil {
		return fragment
	}
	spec := descend(crd, "spec")
	first := spec["versions"].([]any)[0].(map[string]any)
	for _, name := range []string{"spec", "status"} {
		merge(descend(first, "schema", "openAPIV3Schema", "properties", name), parts[name])
	}
	merge(first, parts["version"])
	if changes, ok := parts["another"]; ok {
		another := runtime.DeepCopyJSON(first)
		another["name"], another["storage"], another["served"] = "v1alpha1", false, true
		merge(another, changes)
		spec["versions"] = []any{first, another}
	}
	merge(crd, parts["crd"])
	text := string(Must(yaml.Marshal(crd))(t))
	if changes, ok := parts["earlier"]; ok {
		merge(crd, changes)
		text = string(Must(yaml.Marshal(crd))(t)) + "---\n" + text
	}
	return text
}

func descend(object map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		object = object[key].(map[string]any)
	}
	return object
}

func merge(into, changes map[string]any) {
	for key, change := range changes {
		old, wasMap := into[key].(map[string]any)
		inner, isMap := change.(map[string]any)
		switch {
		case change == nil:
			delete(into, key)
		case wasMap && isMap:
			merge(old, inner)
		default:
			into[key] = change
		}
	}
}

// findingsOf returns the findings of the last CRD in text.
func findingsOf(t *testing.T, text string, options Options) []report.Finding {
	t.Helper()
	options.Stdin = strings.NewReader(text)
	objects, _, err := Run(t.Context(), []string{"-"}, options)
	if want := 1 + strings.Count(text, "\n---\n"); err != nil || len(objects) != want {
		t.Fatalf("got %d objects and %v, want %d", len(objects), err, want)
	}
	return objects[len(objects)-1].Findings
}
