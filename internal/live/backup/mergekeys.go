package backup

import (
	"crypto/sha256"
	"fmt"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// mergeKey matches "<<:" and, if one follows, the start of an alias, an anchor or a
// flow collection with content. crdkit writes none of these, so they mark a merge
// that someone added by hand.
var mergeKey = lazyregexp.New(`<<:(\s+(?:- +)?(?:[*&]|\[[^\]]|\{[^}]))?`)

// unmarshalWithoutMerges reads an unquoted "<<" as an ordinary key, which is what it
// means in the backups of earlier releases. The parser has no option for this, so the
// key has another name while the text is parsed.
func unmarshalWithoutMerges(text []byte) (content map[string]any, err error) {
	var placeholder string
	renamed := mergeKey().ReplaceAllFunc(text, func(match []byte) []byte {
		if string(match) != "<<:" {
			return match
		}
		if placeholder == "" {
			placeholder = fmt.Sprintf("key%.12x", sha256.Sum256(text)) // a text does not contain its own hash
		}
		return []byte(placeholder + ":")
	})
	if err := utilyaml.Unmarshal(renamed, &content); err != nil || placeholder == "" {
		return content, err
	}
	return replaceInStrings(content, strings.NewReplacer(placeholder, "<<")).(map[string]any), nil
}

// replaceInStrings changes keys as well as values.
func replaceInStrings(value any, replacer *strings.Replacer) any {
	switch value := value.(type) {
	case string:
		return replacer.Replace(value)
	case []any:
		for i := range value {
			value[i] = replaceInStrings(value[i], replacer)
		}
	case map[string]any:
		replaced := make(map[string]any, len(value))
		for key, field := range value {
			replaced[replacer.Replace(key)] = replaceInStrings(field, replacer)
		}
		return replaced
	}
	return value
}
