package lint

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
)

func TestEachRuleHasAnExampleThatGivesIt(t *testing.T) {
	if found := findingsOf(t, baseCRD(t), Options{Conventions: true}); len(found) > 0 {
		t.Errorf("the base CRD gives %+v", found)
	}
	examples := RuleExamples(t, pages)
	for _, rule := range Rules() {
		t.Run(rule.Name, func(t *testing.T) {
			if len(examples[rule.Name]) == 0 {
				t.Fatal("the docs have no example")
			}
			level := rule.Level
			if level == report.Off {
				level = report.Warning
			}
			for _, example := range examples[rule.Name] {
				found := findingsOf(t, crdWith(t, example), Options{Levels: report.Levels{rule.Name: level}})
				if len(found) != 1 || found[0].Rule != rule.Name || found[0].Severity != level || found[0].Hint == "" || found[0].Line == 0 {
					t.Errorf("got %+v, want one %s with a hint and a line", found, level)
				}
				if rule.Level == report.Off && len(findingsOf(t, crdWith(t, example), Options{})) > 0 {
					t.Error("it runs without being asked for")
				}
			}
		})
	}
}

func TestObjectsKeepTheirIndexes(t *testing.T) {
	const other = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	folder := t.TempDir()
	old := strings.Replace(baseCRD(t), "k8s.io/v1", "k8s.io/v1beta1", 1)
	Check(t, os.WriteFile(filepath.Join(folder, "a.yaml"), []byte(strings.Join([]string{other, "", baseCRD(t), "a: [\n", old}, "---\n")), 0o600))
	Check(t, os.WriteFile(filepath.Join(folder, "b.yaml"), []byte(baseCRD(t)), 0o600))
	var got []string
	objects, _, err := Run(t.Context(), []string{folder}, Options{})
	Check(t, err)
	for _, object := range objects {
		got = append(got, fmt.Sprint(filepath.Base(object.File), " ", object.Index, " ", object.Status))
	}
	if want := []string{"a.yaml 1 valid", "a.yaml 2 invalid", "a.yaml 3 invalid", "b.yaml 0 valid"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, _, err := Run(t.Context(), []string{"-"}, Options{Stdin: strings.NewReader(other)}); !errors.Is(err, workspace.ErrNoCRD) {
		t.Errorf("without a CRD: got %v", err)
	}
}

func TestFindingsPointAtTheirFields(t *testing.T) {
	for written, wanted := range map[string]string{"type: bool,": "type", "type: boolean, format: x, oops: 1,": "oops"} {
		found := findingsOf(t, strings.Replace(baseCRD(t), "type: boolean,", written, 1), Options{})
		if !slices.ContainsFunc(found, func(f report.Finding) bool {
			return strings.Contains(f.Excerpt, "lit:") && strings.HasPrefix(f.Excerpt[f.Column-1:], wanted)
		}) {
			t.Errorf("nothing points at %s: %+v", wanted, found)
		}
	}
}
