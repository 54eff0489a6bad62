package diff

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

func (c *comparison) pattern(n *node) {
	was, is := n.old.Pattern, n.current.Pattern
	if was == is {
		return
	}
	compiled, err := regexp.Compile(is)
	matches := func(value any) bool {
		text, ok := value.(string)
		return ok && compiled.MatchString(text)
	}
	switch at, message := n.key("pattern"), change("pattern", showText(was), showText(is)); {
	case is == "":
		c.add(patternLoosened, at, "%s", message)
	case err == nil && (!allowsType(n.old, "string") || simplified(was) == simplified(is) || n.oldEnumSatisfies(matches)):
		c.add(patternLoosened, at, "%s; every value that was valid still is", message)
	case was == "":
		c.add(patternAdded, at, "%s", message)
	default:
		c.add(patternChanged, at, "%s", message)
	}
}

// simplified normalizes a pattern, so that \d and [0-9] compare equal.
func simplified(pattern string) string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return pattern
	}
	return parsed.Simplify().String()
}

func (c *comparison) format(n *node) {
	was, is := checkedFormat(n.old), checkedFormat(n.current)
	if n.old.Format == n.current.Format && (was == is || is == "") {
		return
	}
	at, message := n.key("format"), change("format", showText(n.old.Format), showText(n.current.Format))
	switch {
	case was == is && is == "":
		c.add(formatLoosened, at, "%s; the server does not check it", message)
	case !boundFitsType(n.current, n.current.Minimum) || !boundFitsType(n.current, n.current.Maximum):
		c.add(formatTightened, at, "%s, and its bounds do not fit in it", message)
	case is == "int64" || is == "double" || is == "" && n.old.Type != "string":
		c.add(formatLoosened, at, "%s", message)
	case is == "" || is == "password" && n.old.Type == "string" || is == was || is == "uuid" && strings.HasPrefix(was, is) || is == "isbn" && strings.HasPrefix(was, is):
		// To CEL, a string with a format may be a timestamp, a duration or bytes.
		c.addSafeOrSideEffect(n.ruleReadingField(), formatLoosened, at, message)
	default:
		c.add(formatTightened, at, "%s", message)
	}
}

// checkedFormat is the format that some release of the server checks, in its own spelling.
func checkedFormat(s *schema) string {
	probe := spec.Schema{SchemaProps: spec.SchemaProps{Type: []string{s.Type}, Format: s.Format}}
	// It has no way to fail.
	_ = validation.StripUnsupportedFormatsPostProcessorForVersion(utilversion.MajorMinor(2, 0))(&probe)
	return strings.ReplaceAll(probe.Format, "-", "")
}
