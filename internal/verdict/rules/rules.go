// Package rules lists the warnings of crdkit check whose level a project can set.
package rules

import "github.com/crdkit/crdkit/internal/report"

// All returns them with their default levels. The names are in users' crdkit.yaml files, so they never change.
func All() (all []report.Rule) {
	for _, name := range []string{
		"server-warning", "cluster-dependent", "deprecated", "unknown-kind", "redefined", "ambiguous-previous", "names-conflict", "bad-ca-bundle", "policy",
	} {
		all = append(all, report.Rule{Name: name, Level: report.Warning})
	}
	return append(all, Documented()...)
}

// Documented returns those that are crdkit's own advice. docs/rules.md has an example of each.
func Documented() []report.Rule {
	return []report.Rule{
		{Name: "unused-value", Level: report.Warning},
		{Name: "unused-patch", Level: report.Warning},
		{Name: "broken-reference", Level: report.Warning},
		{Name: "missing-reference", Level: report.Off},
		{Name: "pods-refused", Level: report.Warning},
		{Name: "destructive-deletion", Level: report.Warning},
	}
}
