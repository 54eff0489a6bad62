package manifest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

var (
	// secretSigns are loose, for text whose structure is in doubt. Each begins with a literal, which keeps the search fast.
	secretSigns = []*regexp.Regexp{
		regexp.MustCompile(`Secret(List)?\b`), regexp.MustCompile(`kind\W+(?i:secret)\b`),
		regexp.MustCompile(`stringData`), regexp.MustCompile(`ENC\[`),
	}
	secretKind = lazyregexp.New(`kind\W+Secret\b`)
	dataKey    = lazyregexp.New(`[dD]ata\\*["']?\s*:`)
)

// hideSecrets hides a whole document if any of it is sensitive: items of a list can share a line or an anchor.
func (s *source) hideSecrets(objects []*Object) {
	// Content does not show what failed to parse, was left over, or lost to a repeated key.
	inDoubt := slices.ContainsFunc(objects, func(o *Object) bool { return len(o.Findings) > 0 }) &&
		slices.ContainsFunc(secretSigns, func(sign *regexp.Regexp) bool { return sign.Match(s.text) })
	for _, o := range objects {
		o.sensitive = o.sensitive || s.isSOPS || len(o.Findings) > 0 && (inDoubt || o.Kind == "")
		s.secret = s.secret || o.sensitive
	}
	if !s.secret {
		return
	}
	for _, o := range objects {
		for i := range o.Findings {
			o.Findings[i].Excerpt = ""
		}
	}
}

// holdsSecret finds a Secret at any depth. A reference to one, which has only strings, does not count.
func holdsSecret(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, holdsSecret)
	case map[string]any:
		kind, _ := v["kind"].(string)
		isSecret := isSecretKind(kind)
		for key, item := range v {
			_, isText := item.(string)
			if isSecret && (!isText || key == "data" || key == "stringData") || holdsSecret(item) {
				return true
			}
		}
	}
	return false
}

func isSecretKind(kind string) bool { return strings.EqualFold(strings.TrimSpace(kind), "Secret") }

// QuotesSecret finds a Secret written inside a string, as in a last-applied annotation, or a secretGenerator on one line.
func QuotesSecret(line string) bool {
	return strings.Contains(line, "Secret") && secretKind().MatchString(line) && dataKey().MatchString(line) ||
		strings.Contains(line, "secretGenerator") && strings.Contains(line, "literals")
}
