package kustomize_test

import (
	"bytes"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestOriginMarksDoNotReachTheOutput(t *testing.T) {
	generator := func(kind string) tree {
		return tree{
			top:              "resources: [tug.yaml]\ngenerators: [generator.yaml]",
			"generator.yaml": "apiVersion: builtin\nkind: " + kind + "Generator\nmetadata: {name: copy}\nfiles: [tug.yaml]\n",
		}
	}
	for name, files := range map[string]tree{
		"a resource in a ConfigMap": generator("ConfigMap"),
		"a resource in a Secret":    generator("Secret"),
		"copied annotations": {top: `resources: [tug.yaml]
configMapGenerator: [{name: settings, literals: [a=b]}]
replacements:
- source: {kind: ConfigMap, fieldPath: metadata.annotations}
  targets: [{select: {kind: Service}, fieldPaths: [spec.selector], options: {create: true}}]
`},
	} {
		enter(t, files)
		built, _ := render(t)
		if got, want := bytes.Join(built.Documents, []byte("---\n")), Must(kustomizeBuild("."))(t); !bytes.Equal(got, want) {
			t.Errorf("%s: got\n%s\nand kustomize gives\n%s", name, got, want)
		}
	}
}
