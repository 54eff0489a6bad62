package against_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
)

const rulePages = "../../../../docs/rules*.md"

func TestEveryRuleHasAnExampleThatGivesIt(t *testing.T) {
	examples := RuleExamples(t, rulePages)
	for _, rule := range diff.Rules() {
		t.Run(rule.Name, func(t *testing.T) {
			if len(examples[rule.Name]) == 0 {
				t.Fatal("it has no example")
			}
			for _, example := range examples[rule.Name] {
				old, current := sidesOf(t, example)
				objects := diff.Compare(read(t, old), read(t, current))
				if rule.Name == diff.ObjectRefused {
					objects, _ = try(t, old, current, kiln("a", "{heat: 1400}"))
				}
				found := findingsOf(objects)
				if !slices.ContainsFunc(found, func(f report.Finding) bool { return f.Rule == rule.Name && f.Severity == rule.Level }) {
					t.Errorf("its example gives %+v", found)
				}
				for _, f := range found {
					if f.Field == "" && !strings.HasPrefix(f.Rule, "crd-") || f.Excerpt == "" || f.Hint == "" && f.Severity != report.Info {
						t.Errorf("a finding lacks its field, position or hint: %+v", f)
					}
					if rule.Level == report.Info && f.Severity != report.Info {
						t.Errorf("the example of a safe change also gives %+v", f)
					}
				}
			}
		})
	}
}

// baseCRD is the one that the docs' examples change.
func baseCRD(t *testing.T) string {
	intro := regexp.MustCompile("(?ms)^## Diff$.*?^```yaml\n(.*?)^```$")
	for _, page := range Must(filepath.Glob(rulePages))(t) {
		if match := intro.FindSubmatch(Must(os.ReadFile(page))(t)); match != nil {
			return string(match[1])
		}
	}
	t.Fatal("the docs show no CRD under Diff")
	return ""
}

// sidesOf applies -/+ lines to the base CRD where either side is found in it, and otherwise as fields of spec.
func sidesOf(t *testing.T, example string) (old, current string) {
	for line := range strings.Lines(example) {
		if line[0] != '+' {
			old += line[1:]
		}
		if line[0] != '-' {
			current += line[1:]
		}
	}
	base := baseCRD(t)
	for _, side := range []string{old, current} {
		if before, after, ok := strings.Cut(base, "\n"+side); ok && side != "" {
			return before + "\n" + old + after, before + "\n" + current + after
		}
	}
	asFields := func(text string) string {
		return base + regexp.MustCompile(`(?m)^.`).ReplaceAllString(text, strings.Repeat(" ", 16)+"$0")
	}
	return asFields(old), asFields(current)
}
