package dryrun_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

// repeated joins n copies of a text, in which # is the copy's number.
func repeated(n int, text string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return strings.Join(copies, ", ")
}

func TestEquallyExpensiveRulesAreAllNamed(t *testing.T) {
	list := func(items int) string {
		return fmt.Sprintf("{type: array, maxItems: %d, items: {type: integer}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a == b))'}]}", items)
	}
	var named []string
	for _, cause := range create(t, newServer(t), kilnCRD("{type: object, properties: {cheap: "+list(1000)+", "+repeated(8, "f#: "+list(5000))+"}}")).Causes {
		if upstream.CostContributor(cause.Message) {
			named = append(named, cause.Field)
		}
	}
	slices.Sort(named)
	if want := repeated(8, "spec.validation.openAPIV3Schema.properties[spec].properties[f#].x-kubernetes-validations[0].rule"); strings.Join(named, ", ") != want {
		t.Errorf("got %q, want %s", named, want)
	}
}

func TestUnknownFieldsPastTheDecodersLimitAreNamed(t *testing.T) {
	want := repeated(150, "unknown-field spec.template.spec.containers[1].u#") + ", unknown-field spec.template.spec.containers[0].x"
	for _, request := range bothApplies {
		answer := judge(t, newServer(t), "", job("name: a, image: a, x: 1}, {name: b, image: b, "+repeated(150, "u#: 1")), request)
		wantCauses(t, answer.Causes, strings.Split(want, ", ")...)
	}
}

func TestRulesThatCostTooMuchGiveOneError(t *testing.T) {
	// One item costs a little less than a rule may. So many fields pass the total limit, and many items that of one rule.
	for _, c := range []struct {
		fields, items int
		want          string
	}{{15, 1, "invalid-value "}, {1, 3, "invalid-value spec.f0"}} {
		rule := "{type: array, items: {type: string}, x-kubernetes-validations: [{rule: \"self.all(s, !s.matches('^b" + strings.Repeat("c", 4000) + "'))\"}]}"
		s := withKilns(t, "{type: object, properties: {wrong: {type: string, x-kubernetes-validations: [{rule: 'false'}]}, "+repeated(15, "f#: "+rule)+"}}")
		text := strings.Repeat("a", 9000)
		answer := create(t, s, kiln("{wrong: a, "+repeated(c.fields, "f#: ["+repeated(c.items, text)+"]")+"}"))
		if wantCauses(t, answer.Causes, c.want); !upstream.RulesAborted(answer.Causes[0].Message) {
			t.Errorf("got %+v", answer.Causes)
		}
	}
}

func TestRandomValuesAreMasked(t *testing.T) {
	s := newServer(t)
	Check(t, s.Enforce(t.Context(), sourceOf(t, policy("p", "CREATE", "Warn", `expression: 'false', messageExpression: "object.metadata.name + ' ' + object.metadata.uid"`)...), ""))
	warnings := create(t, s, "{apiVersion: v1, kind: ServiceAccount, metadata: {generateName: a-}}").Warnings
	if len(warnings) != 1 || warnings[0].Rule != dryrun.Policy || !strings.HasSuffix(warnings[0].Message, ": a-xxxxx 00000000-0000-0000-0000-000000000000") {
		t.Errorf("got %+v", warnings)
	}
	for _, text := range []string{
		"{apiVersion: v1, kind: ServiceAccount, metadata: {generateName: A-}}",
		strings.Replace(job("name: a, image: a"), "template:", "selector: {matchLabels: {a: b}}, template:", 1),
		strings.Replace(job("name: a, image: a"), "template: {", "template: {metadata: {labels: {controller-uid: b}}, ", 1),
	} {
		if first, second := create(t, s, text).Causes, create(t, s, text).Causes; len(first) == 0 || !slices.Equal(first, second) {
			t.Errorf("got %+v and then %+v", first, second)
		}
	}
}
