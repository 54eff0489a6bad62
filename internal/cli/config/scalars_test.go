package config

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/yamltext/yamltest"
)

func TestASavedSourceReadsBackWhateverItsText(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, text := range yamltest.Strings {
		source := Source{From: text, Command: text + "one\ntwo", Operator: "one\n" + text, Set: List{text, text + "one\ntwo"}}
		testkit.Check(t, os.WriteFile(FileName, []byte("version: 1\n"), 0o600))
		config := testkit.Must(Find())(t)
		if err := config.SaveSource("a", source); err != nil {
			t.Errorf("saving %+q: %v", text, err)
			continue
		}
		config, err := Find()
		if diff := cmp.Diff(source, config.Vendor["a"]); err != nil || diff != "" {
			t.Errorf("%+q: %v\n%s", text, err, diff)
		}
	}
}

func TestSavingASourceKeepsTheTextOfOthers(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.Check(t, os.WriteFile(FileName, []byte(`vendor:
  folded:
    command: >
      make
        crds

      done
    operator: >
      one
      line
  indented:
    command: "\tmake\ncrds"
    set:
    - |2
        a
      b
`), 0o600))
	config := testkit.Must(Find())(t)
	testkit.Check(t, config.SaveSource("new", Source{From: "https://example.com/crds.yaml", Version: "1.0", Path: List{"a,b"}, Command: "one\ntwo"}))
	if diff := cmp.Diff(config.Vendor, testkit.Must(Find())(t).Vendor); diff != "" {
		t.Error(diff)
	}
	const want = "  new:\n    from: https://example.com/crds.yaml\n    command: |-\n      one\n      two\n    version: \"1.0\"\n    path:\n      - a,b\n"
	if text := string(testkit.Must(os.ReadFile(FileName))(t)); !strings.HasSuffix(text, want) {
		t.Errorf("got\n%s", text)
	}
}
