package check

import (
	"fmt"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
)

// gap is something that a check left out. Objects with the same gap share one
// review line, so that nothing passes in silence.
type gap struct {
	omission
	// subject is the apiVersion or kind that the line begins with.
	subject string
}

type omission struct {
	// reason goes with the object, and review after the subject and its count.
	reason, review string
}

var (
	noCRD         = omission{"no CRD defines its kind", "has no CRD here; add one with --crds"}
	noCRDOrSchema = omission{"no CRD or schema defines its kind", "has no CRD here, nor a schema at any --schema-location; add one with --crds"}
	schemaOnly    = omission{"only a JSON Schema was checked", "was checked only against a JSON Schema, without the rules for metadata, defaults, CEL or list types; add its CRD with --crds"}
	encrypted     = omission{"its SOPS-encrypted values were not checked", "has SOPS-encrypted values, which were not checked"}
	ignoredFields = omission{"faults in ignored fields were left out", "has faults in ignored fields, which were left out"}
	ratcheted     = omission{"a fresh server would refuse its previous form", "was judged as an update of a previous form that a fresh server would refuse"}
	neverStored   = omission{"judged as a create, since the server refuses its previous form", "was judged as a create, since the server refuses its previous form"}
	notApplied    = omission{"it was not applied to the other objects", "was not applied to the other objects"}
	notRendered   = omission{"its chart was not rendered", "had no chart rendered; to check one with its values: helm template NAME CHART -f VALUES | crdkit check -"}
	notCalled     = omission{"a webhook that matches it was not called", "was not called, and may change or refuse what it matches"}
)

func unusableCRD(cause error) omission {
	return omission{cause.Error(), "was not checked, since " + cause.Error()}
}

func notBuilt(failure *kustomize.Failure) omission {
	return omission{failure.Message, "was not built, since " + failure.Message + "; if you trust that: " + failure.Hint}
}

func noValue(variable string) omission {
	return omission{"${" + variable + "} has no value", "has no value, so faults in its fields were left out; give one with --set " + variable + "=VALUE"}
}

func (v *verdict) leaveOut(g gap) {
	v.gaps = append(v.gaps, g)
	v.Reason = strings.TrimPrefix(v.Reason+"; "+g.reason, "; ")
}

// line is the gap's review. projects are the indexed ones that define its subject's kinds.
func (g gap) line(count int, projects []string) Review {
	if len(projects) > 0 && (g.omission == noCRD || g.omission == noCRDOrSchema) {
		g.review = strings.Replace(g.review, "add one with --crds", "run crdkit vendor add "+strings.Join(projects, " && crdkit vendor add "), 1)
	}
	return Review{Message: fmt.Sprintf("%s (%s) %s", g.subject, report.Counted(count, "object"), g.review)}
}
