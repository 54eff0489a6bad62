package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// withRoot is a CRD whose schema, on line 11, has these keywords.
func withRoot(t *testing.T, keywords string) []crdfile.CRD {
	text := `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.example.com}
spec:
  group: example.com
  names: {plural: kilns, kind: Kiln}
  versions:
  - name: v1
    storage: true
    schema:
      openAPIV3Schema: {type: object, ` + keywords + "}\n"
	text = strings.NewReplacer("RULES", "x-kubernetes-validations", "OPEN", "x-kubernetes-preserve-unknown-fields: true", "INT", "{type: integer}").Replace(text)
	return Must(crdfile.ReadFiles(t.Context(), []*manifest.File{manifest.FromBytes("crd.yaml", []byte(text))}))(t)
}

func TestBorderlineChanges(t *testing.T) {
	field := func(keywords string) string { return "properties: {a: {" + keywords + "}}" }
	rule := func(text string) string { return fmt.Sprintf(", RULES: [{rule: %q}]", text) }
	const (
		a, ab    = "properties: {a: INT}", "properties: {a: INT, b: INT}"
		positive = "type: integer, RULES: [{rule: self > 0}]"
		listMap  = "type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: "
	)
	for name, c := range map[string]struct{ old, current, want string }{
		"documentation":                  {a, field("type: integer, description: x, title: z, example: 1"), ""},
		"order":                          {"required: [a, b], enum: [1, 2]", "required: [b, a], enum: [2, 1]", ""},
		"built-in fields declared":       {"", "properties: {kind: {type: string}, metadata: {type: object}}", ""},
		"name constrained":               {"", "properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 9}}}}", "bound-tightened"},
		"new and required":               {a, ab + ", required: [b]", "required-added"},
		"new, required, defaulted":       {"", field("type: integer, default: 1") + ", required: [a]", "field-added required-already-met"},
		"defaults that add up":           {"", field("type: object, default: {}, properties: {b: {type: integer, default: 1}}" + rule("!has(self.b)")), "side-effect"},
		"default that a rule counts":     {a + rule("size(dyn(self)) < 2"), "properties: {a: INT, b: {type: integer, default: 1}}" + rule("size(dyn(self)) < 2"), "side-effect"},
		"map to struct":                  {"additionalProperties: INT", a, "field-declared pruning-enabled"},
		"struct to map":                  {a, "additionalProperties: {type: string}", "field-undeclared pruning-disabled type-changed"},
		"same integers":                  {field("type: integer, minimum: 0, exclusiveMinimum: true"), field("type: integer, minimum: 1"), "bound-loosened"},
		"fewer numbers":                  {field("type: number, minimum: 0, exclusiveMinimum: true"), field("type: number, minimum: 1"), "bound-tightened"},
		"truncated bound":                {field("type: number, maximum: 1"), field("type: number, maximum: 1.5, exclusiveMaximum: true"), "bound-tightened"},
		"bound that an enum meets":       {field("type: string, enum: [ab]"), field("type: string, enum: [ab], maxLength: 2"), "bound-loosened"},
		"null meets an enum":             {field("type: integer, enum: [1]"), field("type: integer, enum: [1], nullable: true"), "side-effect"},
		"widened under a rule":           {a + rule("self.a > 0"), field("type: number") + rule("self.a > 0"), "side-effect"},
		"to int-or-string":               {a, field("x-kubernetes-int-or-string: true, anyOf: [INT, {type: string}], pattern: x"), "pattern-loosened type-widened"},
		"keys reordered":                 {field(listMap + "[x, z]"), field(listMap + "[z, x]"), ""},
		"key lost":                       {field(listMap + "[x, z]"), field(listMap + "[x]"), "list-type-tightened"},
		"key gained":                     {field(listMap + "[x]"), field(listMap + "[x, z]"), "merge-changed"},
		"oneOf for a new field":          {a + ", oneOf: [{required: [a]}]", ab + ", oneOf: [{required: [a]}, {required: [b]}]", "field-added junctor-loosened"},
		"loop variable":                  {a + rule(`self.?l.orValue([]).all(x, x == "a") // c`), a + rule("self.?l.orValue([]).all(y,y=='a')"), "cel-rule-reworded"},
		"space in a string":              {a + rule("self.s == 'a b'"), a + rule("self.s == 'a  b'"), "cel-rule-changed"},
		"precedence":                     {a + rule("self.x && (self.y || self.z)"), a + rule("self.x && self.y || self.z"), "cel-rule-changed"},
		"rule does not parse":            {a + rule("self.a >"), a + rule("self.a <"), "cel-rule-changed"},
		"moved up, guarded":              {field(positive), a + rule("!has(self.a) || self.a > 0"), "cel-rule-moved cel-rule-removed"},
		"moved up, unguarded":            {field(positive), a + rule("self.a > 0"), "cel-rule-added cel-rule-removed"},
		"rule needs the new field":       {a, ab + rule("has(self.a) == has(self.b)"), "cel-rule-added field-added"},
		"rule under an open root":        {a + ", OPEN", ab + ", OPEN" + rule("!has(self.b)"), "cel-rule-added field-declared"},
		"choice beside a required field": {a + ", required: [a]", ab + rule("has(self.a) || has(self.b)"), "cel-rule-for-new-field field-added required-removed"},
		"rule on a new enum value":       {field("enum: [p], default: p"), field("enum: [p, q], default: p") + rule("self.a != 'q'"), "cel-rule-for-new-field enum-widened"},
		"rule on an old enum value":      {field("enum: [p], default: p"), field("enum: [p, q], default: p") + rule("self.a != 'p'"), "cel-rule-added enum-widened"},
		"one rule out, another in":       {"RULES: [{rule: self.a > 0, message: m}]", "RULES: [{rule: has(self.other), message: o}]", "cel-rule-added cel-rule-removed"},
		"rule on new item field": {
			field("type: array, items: {type: object}"),
			field("type: array, items: {type: object, properties: {b: INT}}") + rule("!has(self.a) || self.a.all(x, !has(x.b) || x.b > 0)"),
			"cel-rule-for-new-field field-added",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var rules []string
			findings := diff.Compare(withRoot(t, c.old), withRoot(t, c.current))[0].Findings
			for _, finding := range findings {
				rules = append(rules, finding.Rule)
			}
			if slices.Sort(rules); strings.Join(rules, " ") != c.want {
				t.Errorf("want %q, got %+v", c.want, findings)
			}
		})
	}
}

func TestAFindingSaysWhatAndWhere(t *testing.T) {
	const list = "properties: {a.b: {type: array, items: {type: integer,\n        minimum: %d}}}"
	object := diff.Compare(withRoot(t, fmt.Sprintf(list, 0)), withRoot(t, fmt.Sprintf(list, 10)))[0]
	f := object.Findings[0]
	got := fmt.Sprintf("%s:%d:%d: %s: %s", object.File, f.Line, f.Column, f.Field, f.Message)
	if want := "crd.yaml:12:9: v1 a.b[*]: minimum changed from 0 to 10"; got != want || object.Status != report.Invalid {
		t.Errorf("got %s (%s), want %s", got, object.Status, want)
	}
}

func TestAStoredVersionThatIsNotDefined(t *testing.T) {
	old := withRoot(t, "")
	old[0].Status.StoredVersions = []string{"v0", "v1"}
	if found := diff.Compare(old, withRoot(t, ""))[0].Findings; len(found) != 1 || found[0].Rule != "stored-version-removed" {
		t.Errorf("found %+v", found)
	}
}
