package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

// example is a console block that holds one crdkit command and what it prints.
var example = regexp.MustCompile("(?ms)^```console\n\\$ (?:crdkit|go run \\./cmd/crdkit) ([^\n]*)\n(.*?)^```$")

// TestDocsExamples runs each example from the repository's root.
func TestDocsExamples(t *testing.T) {
	pages, err := filepath.Glob(root + "/docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := 0
	for _, page := range append(pages, root+"/README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		fresh := example.ReplaceAllStringFunc(string(text), func(block string) string {
			examples++
			match := example.FindStringSubmatch(block)
			command := exec.CommandContext(t.Context(), "crdkit", strings.Fields(match[1])...)
			command.Dir = root
			got, _ := command.CombinedOutput() // most examples find a fault, and exit 1
			if string(got) != match[2] && !*update {
				t.Errorf("%s: crdkit %s prints\n%s\nbut the page says\n%s", page, match[1], got, match[2])
			}
			return strings.TrimSuffix(block, match[2]+"```") + string(got) + "```"
		})
		if *update {
			if err := os.WriteFile(page, []byte(fresh), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	if examples == 0 {
		t.Error("found no examples")
	}
}
