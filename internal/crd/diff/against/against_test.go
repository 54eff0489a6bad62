package against_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff/against"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func read(t T, text string) []crdfile.CRD {
	if text == "" {
		return nil
	}
	return Must(crdfile.ReadFiles(context.Background(), []*manifest.File{manifest.FromBytes("crd.yaml", []byte(text))}))(t)
}

func try(t *testing.T, old, current, objects string) ([]report.Object, []report.Review) {
	refused, reviews, err := against.Run(t.Context(), read(t, old), read(t, current), against.Options{Paths: []string{"-"}, Stdin: strings.NewReader(objects)})
	Check(t, err)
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

func TestOnlyNewErrorsOfAnInvalidObjectCount(t *testing.T) {
	rules := func(list string) string { return "{type: integer, x-kubernetes-validations: [" + list + "]}" }
	const integer, enum = "{type: integer}", "{type: string, enum: [x]}"
	for _, test := range []struct {
		name string
		// old and current are the properties of spec.a.
		old, current, value string
		// want is a part of the one new error, if there is one.
		want string
	}{
		{"looser bound", "b: {type: integer, maximum: 10}", "b: {type: integer, maximum: 20}", "b: 30", ""},
		{"tighter bound", "b: {type: integer, maximum: 10}", "b: {type: integer, exclusiveMaximum: true, maximum: 5}", "b: 30", ""},
		{"wider enum", "b: " + enum, "b: {type: string, enum: [x, w]}", "b: z", ""},
		{"other pattern", "b: {type: string, pattern: ^x}", "b: {type: string, pattern: '^[xw]'}", "b: z", ""},
		{"one of two errors gone", "b: " + enum + ", c: " + enum, "b: " + enum + ", c: {type: string}", "b: z, c: z", ""},
		{"reworded rule", "b: " + rules("{rule: self < 9, message: old}"), "b: " + rules("{rule: self < 9, message: new}"), "b: 30", ""},
		{"looser rule with another reason", "b: " + rules("{rule: self < 10}"), "b: " + rules("{rule: self < 20, reason: FieldValueForbidden}"), "b: 30", ""},
		{"pattern that a length hid", "b: {type: string, maxLength: 1, pattern: ^x}, c: " + integer,
			"b: {type: string, maxLength: 9, pattern: ^x}, c: {type: integer, minimum: 0}", "b: long", ""},
		{"rule that an enum hid", "b: " + enum + ", c: " + rules("{rule: self < 10}"), "b: {type: string}, c: " + rules("{rule: self < 20}"), "b: z, c: 30", ""},
		{"field that was unknown", "b: " + integer, "b: " + integer + ", c: {type: integer, maximum: 1, default: 0}", "c: 30", ""},

		{"another field", "b: {type: integer, maximum: 10}, c: " + integer, "b: {type: integer, maximum: 20}, c: {type: integer, maximum: 5}", "b: 30, c: 30", "spec.a.c in body"},
		{"another keyword", "b: {type: integer, maximum: 10}", "b: {type: integer, maximum: 20, multipleOf: 7}", "b: 30", "multiple of 7"},
		{"one keyword for another", "b: {type: integer, maximum: 10}", "b: {type: integer, minimum: 40}", "b: 30", "greater than or equal to 40"},
		{"second rule", "b: " + rules("{rule: self < 10}"), "b: " + rules("{rule: self < 10}, {rule: self % 7 == 0}"), "b: 30", "self % 7"},
		{"rule behind a schema error", "b: " + enum + ", c: " + integer, "b: " + enum + ", c: " + rules("{rule: self < 20}"), "b: z, c: 30", "self < 20"},
		{"value in a map", "b: " + enum + ", c: {type: object, additionalProperties: " + integer + "}",
			"b: " + enum + ", c: {type: object, additionalProperties: {type: integer, maximum: 5}}", "b: z, c: {example.com/key: 30}", "less than or equal to 5"},
		{"removed field", "b: " + enum + ", c: " + integer, "b: " + enum, "b: z, c: 30", "unknown field"},
	} {
		t.Run(test.name, func(t *testing.T) {
			old, current := sidesOf(t, fmt.Sprintf("-a: {type: object, properties: {%s}}\n+a: {type: object, properties: {%s}}\n", test.old, test.current))
			refused, reviews := try(t, old, current, kiln("k", "{a: {"+test.value+"}}"))
			switch found := findingsOf(refused); {
			case test.want == "" && !strings.Contains(reviews[0].Message, "0 newly refused, 1 already refused"):
				t.Errorf("%s: %+v", reviews[0].Message, found)
			case test.want != "" && (len(found) != 1 || !strings.Contains(found[0].Message, test.want)):
				t.Errorf("want one error with %q, got %+v", test.want, found)
			}
		})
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
