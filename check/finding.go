package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/dryrun"
	"github.com/crdkit/crdkit/internal/manifest"
)

// add turns what the server said into a finding with a position.
func (v *verdict) add(severity Severity, cause dryrun.Cause) {
	position := locate(v.source, cause.Field)
	v.addAt(position, Finding{
		Severity: severity, Rule: cause.Rule, Field: cause.Field, Message: cause.Message,
		Hint: cmp.Or(cause.Hint, quotingHint(cause, position)),
	})
}

func (v *verdict) addAt(position manifest.Position, finding Finding) {
	finding.Line, finding.Column, finding.Width, finding.Excerpt = position.Line, position.Column, position.Width, position.Excerpt
	v.Findings = append(v.Findings, finding)
}

// finish settles the status, and puts the findings in an order that does not
// depend on the server's, which follows Go's maps.
func (v *verdict) finish() {
	slices.SortFunc(v.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	v.Findings = slices.Compact(v.Findings)
	if slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Severity == Error }) {
		v.Status = Invalid
	}
}

// writtenAs maps the paths of the server's internal types, which its messages
// use, to where a manifest has those fields.
var writtenAs = map[string][][2]string{
	"CustomResourceDefinition": {
		{"spec.validation", "spec.versions[0].schema"},
		{"spec.subresources", "spec.versions[0].subresources"},
		{"spec.additionalPrinterColumns", "spec.versions[0].additionalPrinterColumns"},
		{"spec.selectableFields", "spec.versions[0].selectableFields"},
		{"spec.version", "spec.versions[0].name"},
		{"status.storedVersions", "spec.versions"},
		{"spec.conversion.webhookClientConfig", "spec.conversion.webhook.clientConfig"},
		{"spec.conversion.conversionReviewVersions", "spec.conversion.webhook.conversionReviewVersions"},
	},
	"Secret":  {{"data", "stringData"}},
	"Service": {{"spec.clusterIPs[0]", "spec.clusterIP"}},
}

func locate(object *manifest.Object, field string) manifest.Position {
	position := object.Locate(field)
	if position.Found {
		return position
	}
	for _, pair := range writtenAs[object.Kind] {
		if dryrun.Within(field, pair[0]) && object.Locate(pair[1]).Found {
			return object.Locate(pair[1] + strings.TrimPrefix(field, pair[0]))
		}
	}
	return position
}

// quotingHint explains an unquoted value that YAML did not read as the string
// that the field wants.
func quotingHint(cause dryrun.Cause, position manifest.Position) string {
	wantsString := strings.Contains(cause.Message, "of type string") || strings.Contains(cause.Message, "must be a string")
	if position.Bare == "" || !wantsString {
		return ""
	}
	switch {
	case strings.Contains(cause.Message, "unmarshal bool") || strings.Contains(cause.Message, `"boolean"`):
		return fmt.Sprintf("YAML reads %s as a boolean; quote it: %q", position.Bare, position.Bare)
	case strings.Contains(cause.Message, `"null"`):
		return ""
	}
	return fmt.Sprintf("quote it: %q", position.Bare)
}
