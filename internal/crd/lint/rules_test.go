package lint

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestRules(t *testing.T) {
	olderSpec := func(spec string) string {
		return "\nanother: {schema: {openAPIV3Schema: {properties: {spec: " + spec + "}}}}"
	}
	column := func(kind, path string) string {
		return fmt.Sprintf("version: {additionalPrinterColumns: [{name: A, type: %s, jsonPath: %q}]}", kind, path)
	}
	const (
		frozen   = "type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]"
		anything = "x-kubernetes-preserve-unknown-fields: true"
		vents    = "\nspec: {properties: {vents: {type: array, items: {type: object, properties: {side: {type: string}}}}}}"
	)
	// Each finding is a line of "rule: message; hint". An empty pattern wants none.
	for name, c := range map[string]struct{ fragment, pattern string }{
		"same versions":   {olderSpec("{description: Other words.}"), ""},
		"open version":    {olderSpec("{properties: null, " + anything + "}"), `^back-door: .*"spec":{"heat":"anything"}} is accepted, and v1 says: .*integer`},
		"renamed field":   {olderSpec("{properties: {heat: null, warmth: {type: integer}}}"), `back-door: .*"spec":{"warmth":1}} is accepted, and loses spec.warmth`},
		"retyped field":   {olderSpec("{properties: {heat: {type: string, format: null, maximum: null}}}"), `^back-door: .*string, not integer.*"heat":"a"`},
		"field in a list": {vents + olderSpec("{properties: {vents: {items: {properties: {size: {type: boolean}}}}}}"), `loses spec.vents\[0\].size`},
		"required neighbours": {
			"spec: {required: [id], properties: {id: {type: string, pattern: '^k-[0-9]{2}$'}}}" + olderSpec("{properties: {old: {type: boolean}}}"),
			`{"id":"k-11","old":true}} is accepted`,
		},
		"outright without proof": {
			"spec: {x-kubernetes-validations: [{rule: self.heat == 42}]}" + olderSpec("{properties: {old: {type: boolean}}}"),
			`^back-door: .*prunes: spec.old; give`,
		},
		"storage is not served":   {"version: {served: false}" + olderSpec("{properties: {old: {type: boolean}}}"), "loses spec.old"},
		"storage keeps the field": {"spec: {" + anything + "}" + olderSpec("{properties: {old: {type: boolean}}}"), ""},
		"a map of anything is open": {
			"spec: {properties: null, additionalProperties: {" + anything + "}}" + olderSpec("{additionalProperties: null, "+anything+"}"),
			`^version-difference: [^\n]*$`,
		},
		"version is not served": {"another: {served: false, schema: {openAPIV3Schema: {" + anything + "}}}", ""},
		"a webhook converts": {
			"crd: {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://example.com'}}}}}" + olderSpec("{"+anything+"}"), "",
		},
		"looser bound":   {olderSpec("{properties: {heat: {maximum: 200}}}"), `^looser-version: .*"heat":101`},
		"looser rule":    {"spec: {x-kubernetes-validations: [{rule: has(self.heat)}]}" + olderSpec("{x-kubernetes-validations: null}"), `^looser-version: .*"spec":{}`},
		"stricter bound": {olderSpec("{properties: {heat: {maximum: 50}}}"), `^version-difference: .*spec.heat \(maximum\)`},
		"missing field":  {olderSpec("{properties: null}"), `^version-difference: .*an update drops heat`},
		"said once":      {"version: {subresources: null}\nanother: {}", `^status-without-subresource: .*\(also in v1alpha1\)[^\n]*$`},

		"column in metadata":       {column("date", ".metadata.creationTimestamp"), ""},
		"column of a label":        {column("string", `.metadata.labels.example\.com/a`), ""},
		"column of an object":      {column("string", ".spec"), ""},
		"column with a filter":     {column("string", `.spec.vents[?(@.side=="left")].side`) + vents, ""},
		"column in an open schema": {column("integer", ".spec.a.b") + "\nspec: {" + anything + "}", ""},
		"column misspelt":          {column("integer", ".spec.haet"), `did you mean "heat"`},
		"column with a bad filter": {column("string", `.spec.vents[?(@.end=="left")].side`) + vents, `no field "end"`},
		"column through a list":    {column("string", ".spec.vents.side") + vents, "is a list"},
		"column that is cut off":   {column("string", ".spec.vents[0"), "does not parse"},
		"scale of a boolean":       {"version: {subresources: {scale: {specReplicasPath: .spec.heat, statusReplicasPath: .status.lit}}}", "^scale-path: .*boolean"},

		"a frozen spec":                {"spec: {x-kubernetes-validations: [{rule: self == oldSelf}]}", `^dodgeable-transition: .*: spec;`},
		"required and frozen":          {"spec: {required: [a], properties: {a: {" + frozen + "}}}", ""},
		"defaulted and frozen":         {"spec: {properties: {a: {default: 1, " + frozen + "}}}", ""},
		"guarded and frozen":           {"spec: {x-kubernetes-validations: [{rule: has(self.a) == has(oldSelf.a)}], properties: {a: {" + frozen + "}}}", ""},
		"frozen in an optional parent": {"spec: {properties: {b: {type: object, required: [a], properties: {a: {" + frozen + "}}}}}", `^dodgeable-transition: .*: spec.b;`},

		"cost past the budget": {
			"spec: {properties: {a: {type: array, items: {type: string, x-kubernetes-validations: [{rule: self.contains('ab')}]}}}}",
			`cel-cost: .*set maxItems on spec.a, maxLength on spec.a\[\*\]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var lines []string
			for _, f := range findingsOf(t, crdWith(t, c.fragment), Options{}) {
				lines = append(lines, f.Rule+": "+f.Message+"; "+f.Hint)
			}
			got := strings.Join(lines, "\n")
			if c.pattern == "" && got != "" || !regexp.MustCompile(c.pattern).MatchString(got) {
				t.Errorf("got:\n%s\nwant: %s", got, c.pattern)
			}
		})
	}
}
