package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/cli/config"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestSecondDocumentIsAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"version: 1\n---\ncheck: {policies: true}\n":      "line 2: a second YAML document",
		"---\nversion: 1\n---\n---\n# why\nversion: 1\n":  "line 4: a second YAML document",
		"version: 1\r\n...\r\n--- {version: 1}\r\n":       "line 3: a second YAML document",
		"version: 1\n---\ncheck: [\n":                     "line 3",
		"---\n---\ntypo: 1\n":                             `line 3: unknown key "typo"`,
		"version: 2\n---\nwhatever: a newer format has\n": "format version 2 is newer",
	} {
		WriteFile(t, config.FileName, text)
		if _, err := config.Find(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	// The file may have changed since it was read.
	const text = "version: 1\n---\nversion: 1\n"
	WriteFile(t, config.FileName, text)
	if err := new(config.Config).SaveSource("x", config.Source{From: "here"}); err == nil || string(Must(os.ReadFile(config.FileName))(t)) != text {
		t.Errorf("the file was rewritten, with error %v", err)
	}
}

func TestEmptyDocumentsAreIgnored(t *testing.T) {
	t.Chdir(t.TempDir())
	const content = "check: {policies: true}\n"
	for _, text := range []string{
		"# note\n---\n" + content,
		content + "---\n# note\n",
		content + "...\n--- # note\n---",
		"---\n# note\n---\n" + content,
		"\ufeff---\r\n---\r\n# note\r\n" + content,
		"%YAML 1.1\n---\n# note\n" + content + "---\n",
		"---\n# note\n---\n",
	} {
		WriteFile(t, config.FileName, text)
		before := Must(config.Find())(t)
		Check(t, before.SaveSource("x", config.Source{From: "here"}))
		after, saved, want := Must(config.Find())(t), string(Must(os.ReadFile(config.FileName))(t)), strings.Contains(text, content)
		if before.Check.Policies != want || after.Check.Policies != want || after.Vendor["x"].From != "here" || !strings.Contains(saved, "# note") {
			t.Errorf("%q was read as %+v, and became %q", text, before, saved)
		}
	}
}
