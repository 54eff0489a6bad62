package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
)

// review is something that a check left out. Objects with the same one share a
// line in the report, so that nothing passes in silence.
type review struct {
	cause reviewCause
	// subject is the apiVersion, kind or file that the line begins with.
	subject string
}

type reviewCause struct {
	// reason goes with the object, and line after the subject and its count.
	reason, line string
}

var (
	noCRD              = reviewCause{"no CRD defines its kind", "has no CRD here; add one with --crds"}
	noCRDOrSchema      = reviewCause{"no CRD or schema defines its kind", "has no CRD here, nor a schema at any --schema-location; add one with --crds"}
	schemaOnly         = reviewCause{"only a JSON Schema was checked", "was checked only against a JSON Schema, without the rules for metadata, defaults, CEL or list types; add its CRD with --crds"}
	encrypted          = reviewCause{"its SOPS-encrypted values were not checked", "has SOPS-encrypted values, which were not checked"}
	ignoredFields      = reviewCause{"errors in ignored fields were left out", "has errors in ignored fields, which were left out"}
	ratcheted          = reviewCause{"a fresh server would refuse its previous form", "was judged as an update of a previous form that a fresh server would refuse"}
	neverStored        = reviewCause{"judged as a create, since the server refuses its previous form", "was judged as a create, since the server refuses its previous form"}
	notCalled          = reviewCause{"a webhook that matches it was not called", "was not called, and may change or refuse what it matches"}
	unrenderedTemplate = reviewCause{}
)

func notChecked(reason string) reviewCause {
	return reviewCause{reason, "was not checked, since " + reason}
}

func noValue(variable string) reviewCause {
	return reviewCause{"${" + variable + "} has no value", "has no value, so errors in its fields were left out; give one with --set " + variable + "=VALUE"}
}

func (v *verdict) addReview(cause reviewCause, subject string) {
	if r := (review{cause, subject}); !slices.Contains(v.reviews, r) {
		v.reviews, v.Reason = append(v.reviews, r), joinHints(v.Reason, cause.reason)
	}
}

// reviewLines words the reviews of a run. projects are the indexed ones that define each apiVersion's kinds.
func reviewLines(counts map[review]int, projects map[string][]string) (lines []Review) {
	var templates []string
	for r, count := range counts {
		line := r.cause.line
		if r.cause == unrenderedTemplate {
			templates = append(templates, r.subject)
			continue
		}
		if names := projects[r.subject]; len(names) > 0 && (r.cause == noCRD || r.cause == noCRDOrSchema) {
			line = strings.Replace(line, "add one with --crds", "run crdkit vendor add "+strings.Join(names, " && crdkit vendor add "), 1)
		}
		lines = append(lines, Review{Message: fmt.Sprintf("%s (%s) %s", r.subject, report.Counted(count, "object"), line)})
	}
	if slices.Sort(templates); len(templates) > 0 {
		lines = append(lines, Review{Message: fmt.Sprintf("skipped %s with no chart: %s", report.Counted(len(templates), "template"), report.FirstFew(templates, 5))})
	}
	slices.SortFunc(lines, func(a, b Review) int { return strings.Compare(a.Message, b.Message) })
	return lines
}
