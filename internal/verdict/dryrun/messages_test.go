package dryrun_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

// This test notices when Kubernetes rewords a message that package upstream matches. Those on
// policies, costs and UIDs are provoked in repeatable_test.go, and Pod Security's in workloads_test.go.
func TestUpstreamMessages(t *testing.T) {
	s := withKilns(t, `{type: object, properties: {
  text: {type: string, pattern: ^a, minLength: 2}, list: {type: array, minItems: 1, items: {type: string}},
  number: {type: integer, minimum: 1, maximum: 8, multipleOf: 2},
  load: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true},
  either: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: self > 1}]},
  fan: {type: object, properties: {speed: {type: integer}}, x-kubernetes-validations: [{rule: self.speed > 1}]}}}`)
	keyword := func(want string) func(string) bool {
		return func(message string) bool { return upstream.SchemaKeyword(message) == " in body should "+want }
	}
	pod := func(fields string) string {
		return manifest("v1", "Pod", "spec: {containers: [{name: a, image: a}], "+fields+"}")
	}
	class := func(fields string) string { return manifest("storage.k8s.io/v1", "StorageClass", fields) }
	priority := func(value string) string { return manifest("scheduling.k8s.io/v1", "PriorityClass", "value: "+value) }
	unrelated := create(t, s, job("name: a")).Causes[0].Message
	for name, c := range map[string]struct {
		previous, manifest string
		matches            func(message string) bool
	}{
		"SecretRedacted": {"", manifest("v1", "Secret", "type: kubernetes.io/dockercfg, stringData: {.dockercfg: a}"), func(m string) bool { return strings.Contains(m, upstream.SecretRedacted) }},
		"InvalidString": {"", pod("nodeSelector: {a: b c}"), func(m string) bool {
			value, ok := upstream.InvalidString(m)
			return ok && value == "b c"
		}},
		"WantsString, built in": {"", pod("hostname: 1"), upstream.WantsString},
		"WrongType, built in":   {"", pod("hostname: 1"), upstream.WrongType},
		"WrongType, schema":     {"", kiln("{text: 1}"), upstream.WrongType},
		"BlamesKey":             {"", pod("hostnam: a"), upstream.BlamesKey},
		"QuotesValue":           {"", pod("activeDeadlineSeconds: -7"), func(message string) bool { return upstream.QuotesValue(message, "-7") }},
		"WantsString, schema":   {"", kiln("{text: 1}"), upstream.WantsString},
		"WantsString, embedded": {"", kiln("{load: {apiVersion: 1, kind: A}}"), upstream.WantsString},
		"GotBoolean, built in":  {"", pod("hostname: true"), upstream.GotBoolean},
		"GotBoolean, schema":    {"", kiln("{text: true}"), upstream.GotBoolean},
		"GotNull":               {"", kiln("{list: [null]}"), upstream.GotNull},
		"WithoutDecodedValue": {"", pod("priority: 4.711"), func(m string) bool {
			return strings.Contains(m, "4.711") && !strings.Contains(upstream.WithoutDecodedValue(m), "4.711")
		}},
		"InvalidConfigKey":         {"", manifest("v1", "Secret", "stringData: {a b: c}"), upstream.InvalidConfigKey},
		"InvalidTLSPair":           {"", manifest("v1", "Secret", "type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: a}"), upstream.InvalidTLSPair},
		"SelectorMismatch":         {"", manifest("apps/v1", "Deployment", "spec: {selector: {matchLabels: {a: b}}}"), upstream.SelectorMismatch},
		"Immutable, Job":           {job("name: a, image: a"), job("name: a, image: b"), upstream.Immutable},
		"Immutable, Pod":           {pod("hostname: a"), pod("hostname: b"), upstream.Immutable},
		"Immutable, StorageClass":  {class("provisioner: a"), class("provisioner: a, parameters: {a: b}"), upstream.Immutable},
		"Immutable, PriorityClass": {priority("1"), priority("2"), upstream.Immutable},
		"ImmutableForFlux":         {job("name: a, image: a"), job("name: a, image: b"), upstream.ImmutableForFlux},
		"maximum":                  {"", kiln("{number: 10}"), keyword("be less than")},
		"minimum":                  {"", kiln("{number: 0}"), keyword("be greater than")},
		"multipleOf":               {"", kiln("{number: 3}"), keyword("be a multiple of")},
		"minLength":                {"", kiln("{text: a}"), keyword("be at least")},
		"minItems":                 {"", kiln("{list: []}"), keyword("have at least")},
		"pattern":                  {"", kiln("{text: bb}"), keyword("match")},
		"RulesNotChecked":          {"", kiln("{text: 1}"), upstream.RulesNotChecked},
		"RuleNotEvaluated, key":    {"", kiln("{fan: {}}"), upstream.RuleNotEvaluated},
		"RuleNotEvaluated, type":   {"", kiln("{either: a}"), upstream.RuleNotEvaluated},
		"MissingKey": {"", kiln("{fan: {}}"), func(m string) bool {
			key, ok := upstream.MissingKey(m)
			return ok && key == "speed"
		}},
	} {
		answer := judge(t, s, c.previous, c.manifest, dryrun.Request{})
		causes := append(answer.Causes, answer.Warnings...)
		if !slices.ContainsFunc(causes, func(cause dryrun.Cause) bool { return c.matches(cause.Message) }) || c.matches(unrelated) {
			t.Errorf("%s: got %+v", name, causes)
		}
	}

	t.Run("SplitWarning", func(t *testing.T) {
		wantCauses(t, create(t, s, pod("nodeSelector: {beta.kubernetes.io/os: linux}")).Warnings, "server-warning spec.nodeSelector[beta.kubernetes.io/os]")
	})
	t.Run("SplitApplyError", func(t *testing.T) {
		serverSide := dryrun.Request{ServerSide: true}
		wantCauses(t, judge(t, s, "", kiln("{text: 1}"), serverSide).Causes, "apply spec.text")
		wantCauses(t, judge(t, s, "", kiln("{text: 1, number: a}"), serverSide).Causes, "apply spec.text", "apply spec.number")
	})
}
