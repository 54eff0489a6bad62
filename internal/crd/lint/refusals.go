package lint

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/verdict/finding"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var overBudget = lazyregexp.New(`^Forbidden: .*estimated \w+ cost`)

// validateOnServer reports the server's answer to a create. The other rules rely on a
// CRD being well formed: refused for nothing but unknown fields and the cost of CEL.
func (s *subject) validateOnServer(ctx context.Context) (wellFormed bool, err error) {
	if s.source.APIVersion != manifest.CRDAPIVersion {
		s.add(report.Error, ruleFinding{
			serverRefusal, "apiVersion", fmt.Sprintf("no matches for kind %q in version %q", manifest.CRDKind.Kind, s.source.APIVersion),
			"use " + manifest.CRDAPIVersion + ", which has a schema in each of spec.versions",
		})
		return false, nil
	}
	crds, err := s.server.Resource(ctx, manifest.CRDAPIVersion, manifest.CRDKind.Kind)
	if err != nil {
		return false, err
	}
	answer, err := crds.Judge(ctx, dryrun.Request{Content: runtime.DeepCopyJSON(s.source.Content)})
	if err != nil {
		return false, err
	}
	wellFormed = len(answer.FollowOn) == 0
	for _, cause := range answer.Causes {
		s.addFromServer(report.Error, serverRefusal, cause)
		wellFormed = wellFormed && (cause.Rule == dryrun.UnknownField || overBudget().MatchString(cause.Message))
	}
	for _, cause := range answer.Warnings {
		s.addFromServer(report.Warning, serverWarning, cause)
	}
	return wellFormed, nil
}

func (s *subject) addFromServer(severity report.Severity, rule string, cause dryrun.Cause) {
	s.record(func(source *manifest.Object) report.Finding {
		found := finding.FromCause(source, severity, cause)
		found.Rule, found.Hint = rule, cmp.Or(found.Hint, hintFor(cause))
		return found
	})
}

// hintsByMessage pairs text in the server's field or message with a hint. The first match wins.
var hintsByMessage = [][2]string{
	{"unknown field", "remove it; a CRD's schema has only some of JSON Schema's keywords"},
	{"storage version", "set storage: true on exactly one version"},
	{"spec.names.plural+", "name the CRD <plural>.<group>"},
	{"exceeds budget", "limit the size of the fields that the cel-cost warning names, or simplify the rule"},
	{"exceeding cost limit", "limit the size of the fields that the cel-cost warning names, or simplify the rule"},
	{"compilation failed", "fix the expression; it sees only the fields that the schema declares, as self and oldSelf"},
	{"uncorrelatable", "make each list above the rule x-kubernetes-list-type: map, or move the rule above the list"},
	{"schemas are required", "give each version a schema.openAPIV3Schema"},
	{"must not be empty for specified", "give it a type, or x-kubernetes-preserve-unknown-fields: true"},
	{"to be structural", "declare it outside allOf, anyOf, oneOf and not, which may only narrow values"},
	{"uniqueItems", "use x-kubernetes-list-type: set"},
	{"selectableFields", "point it at a declared string, integer or boolean that is not in a list or in metadata"},
	{"unrecognized format", "the server does not check this format; remove it, or use a pattern or a CEL rule"},
	{"Required value", "add it"},
	{"Unsupported value", "use one of the supported values"},
	{"Duplicate value", "remove or rename the duplicate"},
	{"Forbidden", "remove it"},
}

func hintFor(cause dryrun.Cause) string {
	for _, pair := range hintsByMessage {
		if strings.Contains(cause.Field+": "+cause.Message, pair[0]) {
			return pair[1]
		}
	}
	return "change it to meet what the server asks for"
}
