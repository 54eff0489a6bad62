// Package finding places what the server says about an object in that object's text.
package finding

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// FromCause turns what the server said into a finding with a position.
func FromCause(object *manifest.Object, severity report.Severity, cause dryrun.Cause) report.Finding {
	position := locate(object, cause)
	return At(position, report.Finding{
		Severity: severity, Rule: cause.Rule, Field: cause.Field, Message: cause.Message,
		Hint: cmp.Or(cause.Hint, quotingHint(cause, position)),
	})
}

// At gives a finding its position.
func At(position manifest.Position, finding report.Finding) report.Finding {
	finding.Line, finding.Column, finding.Width, finding.Excerpt = position.Line, position.Column, position.Width, position.Excerpt
	return finding
}

// Settle sets an object's status by its findings, and puts them in an order that
// does not depend on the server's, which follows Go's maps.
func Settle(object *report.Object) {
	slices.SortFunc(object.Findings, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	object.Findings = slices.Compact(object.Findings)
	if slices.ContainsFunc(object.Findings, func(f report.Finding) bool { return f.Severity == report.Error }) {
		object.Status = report.Invalid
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

// templateMetadata matches paths from which the server leaves out "metadata".
var templateMetadata = regexp.MustCompile(`(template)\.(labels|annotations)`)

func locate(object *manifest.Object, cause dryrun.Cause) manifest.Position {
	field := cause.Field
	if !object.Locate(field).Found {
		field = templateMetadata.ReplaceAllString(field, "$1.metadata.$2")
		for _, pair := range writtenAs[object.Kind] {
			if dryrun.Within(field, pair[0]) && object.Locate(pair[1]).Found {
				field = pair[1] + strings.TrimPrefix(field, pair[0])
			}
		}
	}
	if key := entryAtFault(object, field, cause.Message); key != "" {
		field += "[" + key + "]"
	}
	return object.Locate(field)
}

// entryAtFault is the key of the label or annotation that a message quotes. The
// server's path stops at the map.
func entryAtFault(object *manifest.Object, field, message string) string {
	quoted, _ := strconv.QuotedPrefix(strings.TrimPrefix(message, "Invalid value: "))
	text, err := strconv.Unquote(quoted)
	if err != nil {
		return ""
	}
	found, _, _ := unstructured.NestedFieldNoCopy(object.Content, strings.Split(field, ".")...)
	entries, _ := found.(map[string]any)
	if _, ok := entries[text]; ok {
		return text
	}
	first := ""
	for key, value := range entries {
		if value == text && (first == "" || key < first) {
			first = key
		}
	}
	return first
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
