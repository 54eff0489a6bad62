package check_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/files"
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

// oven turns the text of a kiln, or of its CRD, into that of another kind in another group.
func oven(text string) string {
	return strings.NewReplacer("kiln", "oven", "Kiln", "Oven", "pottery", "bakery").Replace(text)
}

func application(namespace string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: synced}\n" +
		"spec: {source: {repoURL: 'https://git.example/yard', path: synced}, destination: {namespace: " + namespace + "}}\n"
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
	"crd.yaml":                  {kilnCRD(9), kilnCRD(3), "\n\n" + kilnCRD(9), "kind: [\n", removed},
	"given/crd.yaml":            {oven(kilnCRD(9)), oven(kilnCRD(3)), strings.Replace(oven(kilnCRD(9)), "name: v1", "name: v2", 1)},
	"oven.yaml":                 {oven(kiln("5")), "\n" + oven(kiln("5")), removed},
	"second.yaml":               {removed, kilnCRD(4), kiln("1") + "---\n" + kiln("5"), kiln("1") + "--- x\n" + kiln("5"), "no manifest\n"},
	"loose.yaml":                {kiln("1"), kiln("5"), "# a comment\n" + kiln("20")},
	"base/kiln.yaml":            {kiln("1"), kiln("5"), "\n" + kiln("hot"), removed},
	"base/kustomization.yaml":   {"resources: [kiln.yaml]\n", "resources: [kiln.yaml, gone.yaml]\n", "resources: [kiln.yaml, ../crd.yaml]\n", removed},
	"east/kustomization.yaml":   {"resources: [../base]\n", "resources: [../base]\npatches: [{path: heat.yaml}]\n", "resources: [../base]\npatches: [{path: heat.yaml, target: {name: eats}}]\n"},
	"east/heat.yaml":            {kiln("2"), kiln("20"), "\n\n" + kiln("20"), removed},
	"cluster/yard.yaml":         {fluxKustomization("1"), fluxKustomization("20"), "\n" + fluxKustomization("20"), removed},
	"refs/account.yaml":         {account("runner"), account("runer"), account("other"), removed},
	"refs/pod.yaml":             {"apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {serviceAccountName: runner, containers: [{name: a, image: a}]}\n"},
	"limits.yaml":               {limitRange("1Gi"), limitRange("4Gi"), ""},
	"web.yaml":                  {deployment("web", "2Gi"), deployment("web", "1Gi")},
	"flux/kiln.yaml":            {kiln("${HEAT}"), kiln("${HAET}"), kiln("1")},
	"flux/added.yaml":           {removed, account("added")},
	"argo/app.yaml":             {application("yard"), "\n" + application(`""`), removed},
	"synced/kiln.yaml":          {kiln("1"), "\n" + kiln("1"), kiln("20"), account("synced")},
	"chart/Chart.yaml":          {"{apiVersion: v2, name: kiln, version: 1.0.0}\n", "{apiVersion: v2, name: other, version: 1.0.0}\n"},
	"chart/values.yaml":         {"heat: 1\n", "heat: 20\n", "\nheat: 20\n"},
	"chart/ci/hot-values.yaml":  {"heat: 30\n", "\nheat: 30\n", removed},
	"chart/templates/kiln.yaml": {kiln("{{ .Values.heat }}"), "\n" + kiln("{{ .Values.heat }}"), kiln(`{{ if .Capabilities.APIVersions.Has "bakery.example/v2" }}20{{ else }}1{{ end }}`)},
}

// removed stands for a file that is not there.
const removed = "removed"

func TestCheckerEqualsAFreshRunAfterAnyEdits(t *testing.T) {
	for _, options := range []check.Options{{Policies: true}, {CRDs: []string{"given"}, Exclude: []string{"given"}}} {
		// The Checker reads saved and unsaved text. Run reads another folder, in which all is saved.
		names, saved, all := slices.Sorted(maps.Keys(contents)), t.TempDir(), t.TempDir()
		write := func(t T, folder, name, text string) {
			if name = filepath.Join(folder, name); text == removed {
				Check(t, os.RemoveAll(name))
				return
			}
			WriteFile(t, name, text)
			Check(t, os.Chtimes(name, time.Unix(1, 0), time.Unix(1, 0))) // times must not be what shows a change
		}
		for _, name := range names {
			write(t, saved, name, contents[name][0])
			write(t, all, name, contents[name][0])
		}
		t.Chdir(all)
		checker := check.Checker{FS: files.AsFS(files.InFolder(files.Disk, files.Real(files.Disk, saved))), Options: options}
		rapid.Check(t, func(t *rapid.T) {
			name := rapid.SampledFrom(names).Draw(t, "file")
			text := rapid.SampledFrom(contents[name]).Draw(t, "text")
			write(t, all, name, text)
			if checker.SetUnsaved(name, []byte(text)); text == removed || rapid.Bool().Draw(t, "save") {
				write(t, saved, name, text)
				checker.SetUnsaved(name, nil)
			}
			if rapid.Bool().Draw(t, "cancel first") {
				cancelAfter(t.Context(), &checker, rapid.IntRange(1, 20).Draw(t, "documents"))
			}
			got, want := Must(checker.Check(t.Context(), "."))(t), Must(check.Run(t.Context(), []string{"."}, options))(t)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("the Checker gives\n%+v\nand Run\n%+v", got, want)
			}
			for _, object := range got.Objects {
				clear(object.Findings) // a report is the caller's
			}
		})
	}
}

// cancelAfter begins a check, and cancels it once some documents are judged.
func cancelAfter(ctx context.Context, checker *check.Checker, documents int) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	checker.Options.Progress = func(_, _ int64) {
		if documents--; documents == 0 {
			cancel()
		}
	}
	_, _ = checker.Check(ctx, ".") // it may or may not finish
	checker.Options.Progress = nil
}

func TestCheckerDoesNotGrowWithEdits(t *testing.T) {
	const edits, editBytes = 40, 64 << 10
	checker := check.Checker{FS: fstest.MapFS{"base/kustomization.yaml": {Data: []byte("resources: [map.yaml]\n")}}}
	edit := 0
	heapAfterEdits := func(run func()) int64 {
		for range edits {
			edit++
			text := fmt.Appendf(nil, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: x%0*d}\n", editBytes, edit)
			checker.SetUnsaved("base/map.yaml", text)
			checker.SetUnsaved("loose.yaml", text)
			run()
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools last for two
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, run := range map[string]func(){
		"finished":  func() { Must(checker.Check(t.Context(), "."))(t) },
		"cancelled": func() { cancelAfter(t.Context(), &checker, 1) },
	} {
		before := heapAfterEdits(run)
		if grown := heapAfterEdits(run) - before; grown > edits*editBytes {
			t.Errorf("%d %s checks added %d bytes", edits, name, grown)
		}
	}
	runtime.KeepAlive(&checker)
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
