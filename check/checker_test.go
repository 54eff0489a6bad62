package check_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func kilnCRD(maximum int) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.pottery.example}
spec:
  group: pottery.example
  scope: Namespaced
  names: {plural: kilns, kind: Kiln}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {heat: {type: integer, maximum: %d}}}}
`, maximum)
}

func kiln(heat string) string {
	return "apiVersion: pottery.example/v1\nkind: Kiln\nmetadata: {name: east, namespace: yard}\nheat: " + heat + "\n"
}

func fluxKustomization(heat string) string {
	return `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: yard, namespace: flux-system}
spec:
  path: ./flux
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild: {substitute: {HEAT: "` + heat + `"}}
`
}

func account(name string) string {
	return "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: " + name + "}\n"
}

func limitRange(memory string) string {
	return "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, max: {memory: " + memory + "}}]}}\n"
}

func deployment(name, memory string) string {
	return "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}},\n" +
		"  spec: {containers: [{name: a, image: a, resources: {limits: {memory: " + memory + "}}}]}}}}\n"
}

// contents lists what each file of a small repository may hold.
var contents = map[string][]string{
	"crd.yaml":                {kilnCRD(9), kilnCRD(3), "\n\n" + kilnCRD(9), "kind: [\n"},
	"loose.yaml":              {kiln("1"), kiln("5"), "# a comment\n" + kiln("20")},
	"base/kiln.yaml":          {kiln("1"), kiln("5"), "\n" + kiln("hot")},
	"base/kustomization.yaml": {"resources: [kiln.yaml]\n", "resources: [kiln.yaml, gone.yaml]\n", "resources: [kiln.yaml, ../crd.yaml]\n"},
	"east/kustomization.yaml": {"resources: [../base]\n", "resources: [../base]\npatches: [{path: heat.yaml}]\n", "resources: [../base]\npatches: [{path: heat.yaml, target: {name: eats}}]\n"},
	"east/heat.yaml":          {kiln("2"), kiln("20"), "\n\n" + kiln("20")},
	"cluster/yard.yaml":       {fluxKustomization("1"), fluxKustomization("20"), "\n" + fluxKustomization("20")},
	"refs/account.yaml":       {account("runner"), account("runer"), account("other")},
	"refs/pod.yaml":           {"apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {serviceAccountName: runner, containers: [{name: a, image: a}]}\n"},
	"limits.yaml":             {limitRange("1Gi"), limitRange("4Gi"), ""},
	"web.yaml":                {deployment("web", "2Gi"), deployment("web", "1Gi")},
	"flux/kiln.yaml":          {kiln("${HEAT}"), kiln("${HAET}"), kiln("1")},
}

func TestCheckerEqualsAFreshRunAfterAnyEdits(t *testing.T) {
	names, saved := slices.Sorted(maps.Keys(contents)), fstest.MapFS{}
	t.Chdir(t.TempDir())
	for _, name := range names {
		saved[name] = &fstest.MapFile{Data: []byte(contents[name][0])}
		WriteFile(t, name, contents[name][0])
	}
	checker := check.Checker{FS: saved, Options: check.Options{Policies: true}}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom(names).Draw(t, "file")
		text := rapid.SampledFrom(contents[name]).Draw(t, "text")
		WriteFile(t, name, text)
		if checker.SetUnsaved(name, []byte(text)); rapid.Bool().Draw(t, "save") {
			saved[name].Data = []byte(text)
			checker.SetUnsaved(name, nil)
		}
		got, want := Must(checker.Check(t.Context(), "."))(t), Must(check.Run(t.Context(), []string{"."}, checker.Options))(t)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("the Checker gives\n%+v\nand Run\n%+v", got, want)
		}
	})
}

func TestCheckerSeesAFileThatIsNotSavedYet(t *testing.T) {
	checker := check.Checker{FS: fstest.MapFS{}}
	if _, err := checker.Check(t.Context(), "."); !errors.Is(err, check.ErrNoObjects) {
		t.Fatalf("got %v, want ErrNoObjects", err)
	}
	checker.SetUnsaved("new/all.yaml", []byte(kilnCRD(3)+"---\n"+kiln("5")))
	if got := Must(checker.Check(t.Context(), "."))(t); got.Summary.Valid != 1 || got.Summary.Invalid != 1 || got.Objects[1].File != "new/all.yaml" {
		t.Errorf("got %+v", got)
	}
}

func TestLoadOptionsReadsAProjectFromAnFS(t *testing.T) {
	project := os.DirFS(filepath.FromSlash("../internal/cli/testdata/format-1/project"))
	options := Must(check.LoadOptions(project, check.Options{Namespace: "given"}))(t)
	if options.Namespace != "given" || len(options.CRDs) == 0 {
		t.Fatalf("got %+v", options)
	}
	checker := check.Checker{FS: project, Options: options}
	if got := Must(checker.Check(t.Context(), "."))(t); got.Summary.Valid != 1 || got.Summary.Unchecked+got.Summary.Invalid != 0 {
		t.Errorf("the vendored CRD was not used: %+v", got)
	}
}
