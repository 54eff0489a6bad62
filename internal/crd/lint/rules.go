package lint

import (
	"github.com/crdkit/crdkit/internal/crd/establish"
	"github.com/crdkit/crdkit/internal/report"
)

// These names are in users' crdkit.yaml files, so they never change.
const (
	unreadable    = "unreadable"
	serverRefusal = "server-refusal"
	backDoor      = "back-door"

	serverWarning            = "server-warning"
	looserVersion            = "looser-version"
	versionDifference        = "version-difference"
	deprecatedStorage        = "deprecated-storage"
	statusWithoutSubresource = "status-without-subresource"
	statusPruned             = "status-pruned"
	conditionsListType       = "conditions-list-type"
	printerColumn            = "printer-column"
	scalePath                = "scale-path"
	dodgeableTransition      = "dodgeable-transition"
	celCost                  = "cel-cost"
	tooLargeToApply          = "too-large-to-apply"
)

// Rules lists every rule with its default level. Opt-in rules are report.Off.
func Rules() []report.Rule {
	var rules []report.Rule
	for _, name := range []string{unreadable, serverRefusal, establish.NamesConflict, establish.BadCABundle, backDoor} {
		rules = append(rules, report.Rule{Name: name, Level: report.Error})
	}
	for _, name := range []string{
		serverWarning, looserVersion, versionDifference, deprecatedStorage, statusWithoutSubresource, statusPruned,
		conditionsListType, printerColumn, scalePath, dodgeableTransition, celCost, tooLargeToApply,
	} {
		rules = append(rules, report.Rule{Name: name, Level: report.Warning})
	}
	for _, c := range conventions {
		rules = append(rules, report.Rule{Name: c.rule, Level: report.Off})
	}
	return rules
}
