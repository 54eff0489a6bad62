package argocd

import (
	"errors"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// functions are those that Argo CD adds to sprig's.
var functions = template.FuncMap{
	"normalize": normalize, "slugify": slugify,
	"fromYaml":      func(text string) (map[string]any, error) { return fromYAML(text, map[string]any{}) },
	"fromYamlArray": func(text string) ([]any, error) { return fromYAML(text, []any{}) },
	"toYaml": func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	},
}

func fromYAML[T any](text string, value T) (T, error) {
	err := yaml.Unmarshal([]byte(text), &value)
	return value, err
}

var (
	notInName  = lazyregexp.New(`[^-a-z0-9.]`)
	separators = lazyregexp.New(`[-.]+`)
)

// normalize makes a DNS name.
func normalize(name string) string {
	name = notInName().ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), 253)], "-.")
}

// slugify takes an optional length, then optionally whether to cut only between words, and last the text.
// Argo CD's library for it keeps those settings in globals, and little is left of its work after normalize.
func slugify(arguments ...any) (string, error) {
	length, wholeWords, text, ok := 50, true, "", true
	for i, argument := range arguments {
		switch i {
		case len(arguments) - 1:
			text, ok = argument.(string)
		case 0:
			length, ok = argument.(int)
		case 1:
			wholeWords, ok = argument.(bool)
		}
		if !ok {
			return "", errors.New("the arguments must be [LENGTH [BOOLEAN]] TEXT")
		}
	}
	if text = normalize(text); !wholeWords {
		text = text[:min(len(text), max(length, 0))]
	}
	text = strings.Trim(separators().ReplaceAllString(text, "-"), "-")
	if length <= 0 || len(text) <= length {
		return text, nil
	}
	if end := strings.LastIndexByte(text[:length+1], '-'); end >= 0 {
		return text[:end], nil
	}
	return text[:length], nil
}
