package check

import (
	"slices"

	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/crd/lint"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/rules"
)

// applyRulesAndWaivers gives an object's warnings the project's levels, and takes out its waived findings.
func (t *tally) applyRulesAndWaivers(object Object) Object {
	object, waived := t.run.waivers.Apply(object)
	t.summary.Waived += waived
	if len(t.run.options.Rules) == 0 || len(object.Findings) == 0 {
		return object
	}
	return report.Weigh(object, func(found Finding) Severity {
		// An error is certain, so only a waiver can take it away.
		if level := t.run.options.Rules[found.Rule]; found.Severity == Warning && slices.Contains([]Severity{Off, Info, Error}, level) {
			return level
		}
		return found.Severity
	})
}

// mayMatch is false for a waiver that is meant for lint or diff.
func mayMatch(w Waiver) bool {
	named := func(rule report.Rule) bool { return rule.Name == w.Rule }
	return slices.ContainsFunc(rules.All(), named) || !slices.ContainsFunc(slices.Concat(lint.Rules(), diff.Rules()), named)
}
