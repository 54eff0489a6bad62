package generate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

const itemsPrefix = "items."

var (
	nameTags      = []string{"plural", "singular", "shortNames", "categories", "scope"}
	versionTags   = []string{"storage", "deprecated", "columns"}
	referenceTags = []string{"column", "selectable", "scale"}
	valueTags     = []string{
		"description", "default", "enum",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength", "pattern", "format",
		"minItems", "maxItems", "minProperties", "maxProperties",
		"listType", "listMapKeys", "mapType",
		"nullable", "preserveUnknownFields", "embeddedResource", "rule", "ruleMessage",
	}
	allTags = slices.Concat(valueTags, referenceTags, nameTags, versionTags, []string{"required"})

	ruleTag         = lazyregexp.New(`^rule([2-9]|[1-9][0-9]{1,3})?(Message)?$`)
	misspeltRuleTag = lazyregexp.New(`(?i)^rule[0-9]*_?(message|msg)?[0-9]*$`)
	tagPair         = lazyregexp.New(`^([^\s:",]+):("(?:[^"\\]|\\.)*")`)
)

// tags holds the struct tags of a field that this package knows.
type tags map[string]string

// parseTags is strict where reflect.StructTag is silent: a tag that got lost would
// leave a field unvalidated.
func parseTags(tag reflect.StructTag) (tags, error) {
	parsed := tags{}
	for rest := strings.TrimSpace(string(tag)); rest != ""; {
		pair := tagPair().FindStringSubmatch(rest)
		if pair == nil {
			return nil, fmt.Errorf(`the struct tag is not key:"value" at %s`, rest)
		}
		rest = strings.TrimSpace(rest[len(pair[0]):])
		key := pair[1]
		value, err := strconv.Unquote(pair[2])
		if err != nil {
			return nil, fmt.Errorf("tag %s: the value is not a Go string; write each backslash twice", pair[0])
		}
		if _, repeated := parsed[key]; repeated {
			return nil, fmt.Errorf("tag %s is given twice", key)
		}
		if isKnownTag(key) {
			parsed[key] = value
		} else if meant := nearestTag(key); meant != "" {
			return nil, fmt.Errorf("unknown tag %s; did you mean %s?", key, meant)
		} else if strings.HasPrefix(key, itemsPrefix) {
			return nil, fmt.Errorf("unknown tag %s", key)
		}
	}
	return parsed, nil
}

func isKnownTag(key string) bool {
	if inner, ok := strings.CutPrefix(key, itemsPrefix); ok {
		return isKnownTag(inner) && (strings.HasPrefix(inner, itemsPrefix) || slices.Contains(valueTags, inner) || ruleTag().MatchString(inner))
	}
	return slices.Contains(allTags, key) || ruleTag().MatchString(key)
}

func isKindTag(key string) bool {
	return slices.Contains(nameTags, key) || slices.Contains(versionTags, key)
}

// nearestTag returns the tag that key is probably a typo of, or nothing if it may be
// another library's.
func nearestTag(key string) string {
	if prefix, inner, ok := strings.Cut(key, "."); ok && levenshtein.ComputeDistance(strings.ToLower(prefix), "items") <= 1 {
		if !isKnownTag(inner) {
			inner = nearestTag(inner)
		}
		if isKnownTag(itemsPrefix + inner) {
			return itemsPrefix + inner
		}
		return ""
	}
	switch key {
	case "min":
		return "minimum"
	case "max":
		return "maximum"
	case "optional":
		return `required:"false"`
	}
	nearest, least := "", 3
	for _, tag := range allTags {
		distance := levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(tag))
		if distance < least && (distance <= 1 || len(tag) >= 7) {
			nearest, least = tag, distance
		}
	}
	if least > 0 && misspeltRuleTag().MatchString(key) {
		return "rule, ruleMessage, rule2 or rule2Message"
	}
	return nearest
}

func (t tags) keys() []string { return slices.Sorted(maps.Keys(t)) }

// items returns the items.TAG tags without their prefix.
func (t tags) items() tags {
	inner := tags{}
	for key, value := range t {
		if key, ok := strings.CutPrefix(key, itemsPrefix); ok {
			inner[key] = value
		}
	}
	return inner
}

func (t tags) wrapError(key string, err error) error {
	return fmt.Errorf("tag %s:%q: %w", key, t[key], err)
}

func (t tags) flag(key string, otherwise bool) (bool, error) {
	text, ok := t[key]
	if !ok {
		return otherwise, nil
	}
	value, err := parseBool(text)
	if err != nil {
		return false, t.wrapError(key, err)
	}
	return value, nil
}

func parseBool(text string) (bool, error) { return text == "true", oneOf(text, "true", "false") }

func oneOf(value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%q is not one of %s", value, strings.Join(allowed, ", "))
	}
	return nil
}

func commaList(text string) []string {
	if text == "" {
		return nil
	}
	list := strings.Split(text, ",")
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return list
}
