package preview

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const mask = "***"

// masked returns an object's content without secret values. One that the other side lacks gets a mark, so that the change shows.
func (o Options) masked(w *workspace.Workspace, object, other *manifest.Object, mark string) any {
	if object == nil {
		return nil
	}
	if o.ShowSecrets {
		return object.Content
	}
	unchanged := map[string]bool{}
	if other != nil && other.Sensitive() {
		report.MaskSecrets(runtime.DeepCopyJSON(other.Content), func(key string, value any) string {
			unchanged[fmt.Sprint(key, "=", value)] = true
			return ""
		})
	}
	content := runtime.DeepCopyJSON(object.Content)
	report.MaskSecrets(content, func(key string, value any) string {
		if other == nil || unchanged[fmt.Sprint(key, "=", value)] {
			return mask
		}
		return mask + mark
	})
	maskValues(content, w.SecretsFrom(object), false)
	// A Secret can also be quoted in a string, as in kubectl's annotation, or begin as a value of a chart.
	secrets := w.SecretsIn(object)
	return mapStrings(content, func(text string, length int) string {
		if manifest.QuotesSecret(text) || slices.ContainsFunc(secrets, func(s *report.Secrets) bool { return s.Hide(text, length) != text }) {
			return mask
		}
		return text
	})
}

// holdsValues names the fields in which a release, or a ConfigMap that it reads, gives a chart its values.
var holdsValues = []string{"values", "valuesObject", "parameters", "elements", "data"}

// maskValues masks the values that land in a Secret and are too plain to be masked anywhere else.
func maskValues(value any, secrets []*report.Secrets, within bool) any {
	if len(secrets) == 0 {
		return value
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = maskValues(item, secrets, within)
		}
	case map[string]any:
		for key, child := range value {
			value[key] = maskValues(child, secrets, within || slices.Contains(holdsValues, key))
		}
	default:
		text := fmt.Sprint(value)
		// A string may itself be a file of values.
		isYAML := strings.Contains(text, ": ") || strings.Contains(text, `":`)
		if within && slices.ContainsFunc(secrets, func(s *report.Secrets) bool { return s.HasWord(text) || isYAML && s.HoldsWord(text) }) {
			return mask
		}
	}
	return value
}

// mapStrings changes values and keys. It says how long a secret must be to count in each.
func mapStrings(value any, change func(text string, length int) string) any {
	switch value := value.(type) {
	case string:
		return change(value, report.WordLength)
	case []any:
		for i, item := range value {
			value[i] = mapStrings(item, change)
		}
	case map[string]any:
		changed := make(map[string]any, len(value))
		for key, child := range value {
			changed[change(key, report.TokenLength)] = mapStrings(child, change)
		}
		return changed
	}
	return value
}
