// Package finding places what the server says about an object in that object's text.
package finding

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// FromCause turns what the server said into a finding with a position.
func FromCause(object *manifest.Object, severity report.Severity, cause dryrun.Cause) report.Finding {
	node, found := locate(object, cause)
	finding := report.Finding{Severity: severity, Rule: cause.Rule, Field: cause.Field, Message: cause.Message, Hint: cause.Hint}
	at := object.PositionOf(node, cause.Message)
	if found && finding.Hint == "" {
		finding.Hint = quotingHint(cause.Message, node.Unquoted())
		// The hint must not name the value, which differs from one set of values to the next.
		if finding.Hint != "" && object.File.IsRendered() && object.Template != "" && strings.Contains(at.Excerpt, "{{") {
			finding.Hint = hint.QuoteInTemplate
		}
	}
	return finding.At(at)
}

// HideSecrets takes an object's secret values out of what the server said about it. Nil secrets hide nothing.
func HideSecrets(finding report.Finding, secrets *report.Secrets) report.Finding {
	if secrets == nil {
		return finding
	}
	finding.Message = upstream.WithoutDecodedValue(finding.Message)
	// Policies, merges and schemas may print any part of the object.
	if finding.Rule == dryrun.Policy || finding.Rule == dryrun.Apply || finding.Rule == "schema" {
		return secrets.HideIn(finding, report.AnyLength)
	}
	return secrets.HideIn(finding, report.TokenLength)
}

// Settle sets an object's status by its findings, and puts them in an order that
// does not depend on the server's, which follows Go's maps.
func Settle(object *report.Object) {
	slices.SortFunc(object.Findings, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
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
var templateMetadata = lazyregexp.New(`(template)\.(labels|annotations)`)

func locate(object *manifest.Object, cause dryrun.Cause) (node manifest.Node, found bool) {
	field := cause.Field
	if _, found := object.Find(field); !found {
		field = templateMetadata().ReplaceAllString(field, "$1.metadata.$2")
		for _, pair := range writtenAs[object.Kind] {
			if _, found := object.Find(pair[1]); found && dryrun.Within(field, pair[0]) {
				field = pair[1] + strings.TrimPrefix(field, pair[0])
			}
		}
	}
	if key := quotedEntry(object, field, cause.Message); key != "" {
		field += "[" + key + "]"
	}
	return object.Find(field)
}

// quotedEntry is the key of the label or annotation that a message quotes. The
// server's path stops at the map.
func quotedEntry(object *manifest.Object, field, message string) string {
	text, ok := upstream.InvalidString(message)
	if !ok {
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
func quotingHint(message, unquoted string) string {
	switch {
	case unquoted == "" || !upstream.WantsString(message) || upstream.GotNull(message):
		return ""
	case upstream.GotBoolean(message):
		return hint.QuoteBoolean(unquoted)
	}
	return hint.QuoteValue(unquoted)
}
