package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Off is the level of a rule that is silenced.
const Off Severity = "off"

// Rule is a named sort of finding, whose level a project can set.
type Rule struct {
	Name string
	// Level is the severity that its findings usually have, or Off if it is opt-in.
	Level Severity
}

// Levels are a project's own severities, by rule.
type Levels map[string]Severity

// Check refuses a rule or a level that does not exist.
func (l Levels) Check(known []Rule) error {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if !slices.ContainsFunc(known, func(r Rule) bool { return r.Name == name }) {
			return fmt.Errorf("there is no rule %q", name)
		}
		if !slices.Contains([]Severity{Off, Info, Warning, Error}, l[name]) {
			return fmt.Errorf("rule %s: %q is not a level; choose off, info, warning or error", name, l[name])
		}
	}
	return nil
}

// Apply gives an object's findings the project's levels, drops those that are
// off, and sets its status to match. Findings of level Info stay only with all.
func (l Levels) Apply(object Object, all bool) Object {
	if object.Status == Invalid {
		object.Status = Valid
	}
	return Weigh(object, func(finding Finding) Severity {
		if level := cmp.Or(l[finding.Rule], finding.Severity); level != Info || all {
			return level
		}
		return Off
	})
}

// Weigh gives each finding a severity, and takes out those that are Off. An error makes the object invalid.
func Weigh(object Object, severity func(Finding) Severity) Object {
	kept := []Finding{}
	for _, finding := range object.Findings {
		if finding.Severity = severity(finding); finding.Severity == Off {
			continue
		}
		if kept = append(kept, finding); finding.Severity == Error {
			object.Status = Invalid
		}
	}
	object.Findings = kept
	return object
}
