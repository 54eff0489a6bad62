package testkit

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var codeBlock = regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```$")

// RuleExamples returns the code blocks under each "### rule-name" heading of the
// pages that a glob matches.
func RuleExamples(t T, glob string) map[string][]string {
	t.Helper()
	examples := map[string][]string{}
	for _, page := range Must(filepath.Glob(glob))(t) {
		for _, section := range strings.Split(string(Must(os.ReadFile(page))(t)), "\n### ")[1:] {
			section, _, _ = strings.Cut(section, "\n## ")
			rule, _, _ := strings.Cut(section, "\n")
			for _, block := range codeBlock.FindAllStringSubmatch(section, -1) {
				examples[rule] = append(examples[rule], block[1])
			}
		}
	}
	return examples
}
