package check_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/verdict/rules"
)

// Each block of an example is a file, named in its first line.
func TestEachRuleHasAnExampleThatGivesIt(t *testing.T) {
	examples := RuleExamples(t, "../docs/rules.md")
	for _, rule := range rules.Documented() {
		t.Run(rule.Name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			input, options := ".", check.Options{Policies: true}
			for _, block := range examples[rule.Name] {
				name, _, _ := strings.Cut(strings.TrimPrefix(block, "# "), "\n")
				if WriteFile(t, filepath.FromSlash(name), block); strings.HasPrefix(name, "before/") {
					input, options.Previous = "after", "before"
				}
			}
			for level, want := range map[check.Severity]bool{"": rule.Level != check.Off, check.Warning: true, check.Error: true, check.Off: false} {
				if options.Rules = nil; level != "" {
					options.Rules = map[string]check.Severity{rule.Name: level}
				}
				got := Must(check.Run(t.Context(), []string{input}, options))(t)
				found := slices.ContainsFunc(got.Objects, func(object check.Object) bool {
					return slices.ContainsFunc(object.Findings, func(f check.Finding) bool { return f.Rule == rule.Name && f.Line > 0 })
				})
				if found != want || (got.Summary.Invalid > 0) != (level == check.Error) {
					t.Errorf("at the level %q: got %+v", level, got)
				}
			}
		})
	}
}
