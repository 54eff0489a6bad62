package manifest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/crdkit/crdkit/internal/testkit"
)

const kilnCRD = `# a comment
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kilns.pottery.example
  annotations:
    note: |
      kind: Decoy
spec:
  conversion:
    kind: Decoy
  group: pottery.example
  names:
    categories:
    - kind
    kind: Kiln
  versions:
  - name: v1
    kind: Decoy`

var strayLines = []string{
	"---", "--- # next", "...", "", "# kind: Decoy", "items: []", "kind: Decoy", "spec:", "status: {}", "<<: {kind: Decoy}", `note: "`,
	"  group: other.example", `  group: "quoted.example" `, "  group:x", "  names: {kind: Flow}", "  names:", `  "group": other.example`, "  <<: {group: merged.example}",
	"    kind: Other", "    kind: 'Quoted'", "    kind: No", "    kind: Kiln # why", "     more", "             more", "\tkind: Tab", `    note: "`, `"`,
	"    " + localConfigAnnotation + `: "true"`, "apiVersion: apiextensions.k8s.io/v1beta1", "  scope: a: b", "    plural: *missing", "status: @",
	"    shortNames: [a", "  scope: @",
}

// Whatever is skimmed parses as what the parser finds, or else is an error when it is used.
func TestSkimAgreesWithTheParser(t *testing.T) {
	folder, outcomes := t.TempDir(), map[string]int{}
	try := func(t *rapid.T) string {
		lines := strings.Split(kilnCRD+"\n---\n"+strings.ReplaceAll(kilnCRD, "Kiln", "Wheel"), "\n")
		edits := rapid.IntRange(0, 3).Draw(t, "edits")
		for range edits {
			at := int(rapid.Uint32().Draw(t, "line") * 2654435761 % uint32(len(lines)))
			lines = slices.Replace(lines, at, at+rapid.IntRange(0, 1).Draw(t, "replaces"), rapid.SampledFrom(strayLines).Draw(t, "stray"))
		}
		text := strings.ReplaceAll(strings.Join(lines, rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")), "  ", rapid.SampledFrom([]string{"  ", "    "}).Draw(t, "indent"))
		text = strings.ReplaceAll(text, "    - name", "    -   name")
		Check(t, os.WriteFile(filepath.Join(folder, "crds.yaml"), []byte(text), 0o600))
		file := Must(List(t.Context(), []string{folder}, Options{}))(t)[0]
		skimmed, ok := file.SkimCRDs()
		if !ok {
			if edits == 0 {
				t.Fatalf("gave up on:\n%s", text)
			}
			return "gave up"
		}
		objects := objectsOf(t, file)
		if len(objects) != len(skimmed) {
			t.Fatalf("skimmed %v, but parsed %s in:\n%s", skimmed, summarize(objects), text)
		}
		outcome := "agreed"
		for i, crd := range skimmed {
			content, err := crd.Parse()
			if err != nil && len(objects[i].Findings) > 0 {
				outcome = "broken"
			} else if err != nil || objects[i].Defines() != crd.Defines || objects[i].Line != crd.Line || !reflect.DeepEqual(content, objects[i].Content) {
				t.Fatalf("skimmed %s at line %d (%v), but parsed %s in:\n%s", crd.Defines, crd.Line, err, fmt.Sprint(objects[i].Line, objects[i].Content), text)
			}
		}
		return outcome
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 15 {
			outcomes[try(t)]++
		}
	})
	if min(outcomes["agreed"], outcomes["broken"], outcomes["gave up"]) < 50 {
		t.Errorf("the outcomes are lopsided: %v", outcomes)
	}
}

func skimText(t *testing.T, text string) ([]SkimmedCRD, bool) {
	path := filepath.Join(t.TempDir(), "kilns.yaml")
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	return list(t, Options{}, path)[0].SkimCRDs()
}

func TestSkimFollowsQuotesOverLines(t *testing.T) {
	skim := func(conversion, versions string) ([]SkimmedCRD, bool) {
		return skimText(t, strings.NewReplacer("  conversion:\n", "  conversion:\n"+conversion+"\n", "  versions:\n  - name: v1", versions).Replace(kilnCRD))
	}
	if crds, ok := skim("    note: 'it''s\n          long'", "  versions:"); !ok || Must(crds[0].Parse())(t)["kind"] != CRDKind.Kind {
		t.Errorf("a wrapped text: got %v and %t", crds, ok)
	}
	if crds, ok := skim(`    note: "`, `  versions: "`); ok {
		t.Errorf("skimmed %v from inside quotes", crds)
	}
	if crds, ok := skim("    deep:\n          note: \"", `  versions: x"`); ok {
		t.Errorf("skimmed %v from inside deep quotes", crds)
	}
	// A bracket that a comment hides is found out when the CRD is used.
	crds, ok := skimText(t, strings.Replace(kilnCRD, "  group: pottery.example", "  note: { # open\n  group: pottery.example,\n  end: x}", 1))
	if !ok {
		t.Fatal("gave up")
	}
	if _, err := crds[0].Parse(); err == nil || !strings.Contains(err.Error(), "kilns.yaml:2: this reads like the CRD of Kiln.pottery.example") {
		t.Errorf("got %v", err)
	}
}

func TestSkimsAnIndentedDocument(t *testing.T) {
	indented := strings.ReplaceAll("\n"+strings.ReplaceAll(kilnCRD, "Kiln", "Wheel"), "\n", "\n          ")
	if crds, ok := skimText(t, kilnCRD+"\n---"+indented+"\n"); !ok || len(crds) != 2 || crds[1].Defines.Kind != "Wheel" {
		t.Errorf("got %v and %t", crds, ok)
	}
}

func TestSkimsWhatVendorWrites(t *testing.T) {
	content := readOne(t, kilnCRD).Content
	content["status"] = strings.Repeat("long ", chunkBytes)
	compact := string(Must(json.Marshal(content))(t)) + "\n"
	for text, want := range map[string]bool{compact: true, compact + compact: false, strings.Replace(compact, `"conversion":{`, `"conversion":{"a":1,"versions":[],`, 1): false} {
		crds, ok := skimText(t, text)
		if ok != want || ok && (crds[0].Defines.String() != "Kiln.pottery.example" || !reflect.DeepEqual(Must(crds[0].Parse())(t), content)) {
			t.Errorf("got %v and %t from %.300s", crds, ok, text)
		}
	}
}
