package check_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func namespace(level string) string {
	return "apiVersion: v1\nkind: Namespace\nmetadata: {name: default, labels: {pod-security.kubernetes.io/enforce: " + level + "}}\n"
}

// related adds files that bear on others to contents.
var related = map[string][]string{
	"namespace.yaml": {namespace("privileged"), namespace("restricted"), removed},
	"misspelt.yaml":  {"apiVersion: potery.example/v1\nkind: Kiln\nmetadata: {name: a}\n"},
}

func tuned(resources string) string {
	return "resources: [" + resources + "]\ncomponents: [../tuning]\n"
}

func generated(namespace, value string) string {
	return "namespace: " + namespace + "\nconfigMapGenerator: [{name: settings, literals: [A=" + value + "]}]\n"
}

// topLevelApps has no declarations and no loose objects, so that apps can be left unrendered.
var topLevelApps = map[string][]string{
	"north/kustomization.yaml":  {tuned("account.yaml"), "resources: [account.yaml]\n", tuned("account.yaml, ../base"), removed},
	"north/account.yaml":        {account("tuned"), account("south"), "# a comment\n" + account("tuned"), account("Bad")},
	"south/kustomization.yaml":  {tuned("account.yaml"), tuned("account.yaml, ../gone")},
	"south/account.yaml":        {account("south"), account("tuned"), account("Bad")},
	"tuning/kustomization.yaml": {"kind: Component\napiVersion: kustomize.config.k8s.io/v1alpha1\npatches: [{target: {name: tuned}, patch: '[{op: add, path: /secrets, value: []}]'}]\n"},
	"gone/kustomization.yaml":   {removed, generated("one", "3")},
	"base/kustomization.yaml":   {"resources: [kiln.yaml]\n", "resources: [kiln.yaml]\nimages: [{name: a, newTag: b}]\n"},
	"base/kiln.yaml":            {kiln("1"), kiln("5"), kiln("20"), strings.Replace(kiln("1"), "pottery", "potery", 1)},
	"east/kustomization.yaml":   {"resources: [../base]\n", "resources: [../base]\nnamePrefix: a\n", "# a comment\nresources: [../base]\n"},
	"west/kustomization.yaml":   {"resources: [../base]\nnamePrefix: b\n", "# a comment\nresources: [../base]\nnamePrefix: b\n"},
	"kilns/kustomization.yaml":  {"resources: [crd.yaml]\n", "resources: [crd.yaml, ../base]\n"},
	"kilns/crd.yaml":            {kilnCRD(9), kilnCRD(3)},
	"one/kustomization.yaml":    {generated("one", "1"), generated("one", "2"), generated("two", "2")},
	"two/kustomization.yaml":    {generated("two", "2"), generated("two", "1")},
	"chart/Chart.yaml":          contents["chart/Chart.yaml"],
	"chart/values.yaml":         contents["chart/values.yaml"],
	"chart/crds/crd.yaml":       {oven(kilnCRD(9)), strings.Replace(oven(kilnCRD(9)), "name: v1", "name: v2", 1)},
	"chart/templates/kiln.yaml": contents["chart/templates/kiln.yaml"],
}

func TestChangedFindsAllThatAChangeCauses(t *testing.T) {
	mixed := maps.Clone(contents)
	maps.Copy(mixed, related)
	for _, test := range []struct {
		options check.Options
		choices map[string][]string
	}{
		{check.Options{Policies: true, Previous: "../before"}, mixed},
		{check.Options{CRDs: []string{"given"}, Exclude: []string{"given"}, Previous: "git:HEAD"}, mixed},
		{check.Options{Previous: "git:HEAD"}, topLevelApps},
	} {
		options, choices, names := test.options, test.choices, slices.Sorted(maps.Keys(test.choices))
		top := t.TempDir()
		write := func(t T, folder, name, text string) {
			if name = filepath.Join(top, folder, name); text == removed {
				Check(t, os.RemoveAll(name))
			} else {
				WriteFile(t, name, text)
			}
		}
		for _, name := range names {
			write(t, "before", name, choices[name][0])
			write(t, "now", name, choices[name][0])
		}
		t.Chdir(filepath.Join(top, "now"))
		git := func(t T, arguments ...string) {
			if options.Previous == "git:HEAD" {
				Must(exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, arguments...)...).CombinedOutput())(t)
			}
		}
		if options.Previous == "git:HEAD" {
			NeedProgram(t, "git")
		}
		git(t, "init")
		onlyChanged, leftOut := options, 0
		onlyChanged.Changed = true
		rapid.Check(t, func(t *rapid.T) {
			git(t, "add", "--all")
			git(t, "commit", "--allow-empty", "--message", "a")
			baseline := findingsOf(Must(check.Run(t.Context(), []string{"."}, options))(t).Objects)
			edits := map[string]string{}
			for range rapid.IntRange(1, 2).Draw(t, "edits") {
				name := rapid.SampledFrom(names).Draw(t, "file")
				edits[name] = rapid.SampledFrom(choices[name]).Draw(t, "text")
			}
			edited := map[string]bool{}
			for name, text := range edits {
				old, _ := os.ReadFile(name) // it may not be there
				edited[name] = string(old) != text
				write(t, "now", name, text)
				defer write(t, "before", name, text)
			}
			full, got := Must(check.Run(t.Context(), []string{"."}, options))(t), Must(check.Run(t.Context(), []string{"."}, onlyChanged))(t)
			missing := slices.DeleteFunc(slices.Clone(full.Objects), func(o check.Object) bool {
				return slices.ContainsFunc(got.Objects, func(other check.Object) bool { return reflect.DeepEqual(o, other) })
			})
			if len(got.Objects)+len(missing) != len(full.Objects) {
				t.Fatalf("--changed gives\n%+v\nwhich is no part of\n%+v", got.Objects, full.Objects)
			}
			leftOut += len(missing)
			for _, object := range missing {
				isEdited := edited[object.File] || slices.ContainsFunc(object.Findings, func(f check.Finding) bool { return edited[f.File] })
				isNew := slices.ContainsFunc(findingsOf([]check.Object{object}), func(f string) bool { return !slices.Contains(baseline, f) })
				if object.Status != check.Skipped && isEdited || isNew {
					t.Fatalf("--changed leaves out %+v", object)
				}
			}
		})
		if leftOut == 0 {
			t.Errorf("with %+v, nothing was ever left out", options)
		}
	}
}

func findingsOf(objects []check.Object) (all []string) {
	for _, o := range objects {
		for _, f := range o.Findings {
			all = append(all, fmt.Sprint(o.App, o.File, o.Name, f.Severity, f.Rule, f.Field))
		}
	}
	return all
}
