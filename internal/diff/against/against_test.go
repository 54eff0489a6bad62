package against_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdkit/crdkit/internal/crdfile"
	"github.com/crdkit/crdkit/internal/diff/against"
	"github.com/crdkit/crdkit/internal/manifest"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func read(text string) []crdfile.CRD {
	if text == "" {
		return nil
	}
	return Must(crdfile.ReadFiles(context.Background(), []*manifest.File{manifest.FromBytes("crd.yaml", []byte(text))}))
}

func try(t *testing.T, old, current, objects string) ([]report.Object, []report.Review) {
	refused, reviews, err := against.Run(t.Context(), read(old), read(current), against.Options{Paths: []string{"-"}, Stdin: strings.NewReader(objects)})
	Check(err)
	return refused, reviews
}

func kiln(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: example.com/v1\nkind: Kiln\nmetadata: {name: %s}\nspec: %s\n", name, spec)
}

func findingsOf(objects []report.Object) (findings []report.Finding) {
	for _, object := range objects {
		findings = append(findings, object.Findings...)
	}
	return findings
}

func TestOnlyNewlyRefusedObjectsAreNamed(t *testing.T) {
	old, current := sidesOf(t, "-heat: {type: integer}\n+heat: {type: integer, maximum: 10}\n")
	refused, reviews := try(t, old, current, kiln("fine", "{heat: 1}")+kiln("hot", "{heat: 11}")+kiln("wrong", "{heat: x}")+
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\nkind: [\n")
	if len(refused) != 1 || refused[0].Name != "hot" || refused[0].Index != 1 || refused[0].Status != report.Invalid {
		t.Fatalf("refused %+v", refused)
	}
	if f := refused[0].Findings[0]; f.Field != "spec.heat" || f.Line != 10 || f.Column != 8 || !strings.Contains(f.Message, "less than or equal to 10") {
		t.Errorf("found %+v", f)
	}
	want := []report.Review{
		{Message: "tried 3 objects: 1 newly refused, 1 already refused by the old CRDs (the first at -:12); left out 1 of kinds that the old CRDs do not define"},
		{Message: "1 document could not be read, the first at -:19; crdkit check says why"},
	}
	if difference := cmp.Diff(want, reviews); difference != "" {
		t.Error(difference)
	}
}

func TestWhatIsNoLongerServedIsRefused(t *testing.T) {
	old, unserved := sidesOf(t, "-      served: true\n+      served: false\n")
	for field, current := range map[string]string{"apiVersion": unserved, "kind": ""} {
		refused, _ := try(t, old, current, kiln("a", "{}"))
		if found := findingsOf(refused); len(found) != 1 || found[0].Field != field {
			t.Errorf("want one finding at %s, got %+v", field, found)
		}
	}
}

func TestSecretsAreNotPrinted(t *testing.T) {
	old, current := sidesOf(t, ` secret:
   type: object
   x-kubernetes-preserve-unknown-fields: true
+  properties: {stringData: {type: object, additionalProperties: {type: string, pattern: '^x'}}}
`)
	refused, _ := try(t, old, current, kiln("a", "{secret: {kind: Secret, stringData: {key: hunter2}}}"))
	if printed := fmt.Sprint(refused); len(refused) != 1 || strings.Contains(printed, "hunter2") {
		t.Errorf("refused %s", printed)
	}
}
