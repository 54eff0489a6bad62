package lint

import (
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// convention is one of Kubernetes' API conventions that a schema alone can break.
type convention struct {
	rule, message, hint string
	brokenBy            func(*node) bool
}

var (
	lowerCamelCase = lazyregexp.New(`^[a-z][a-zA-Z0-9]*$`)
	upperCamelCase = lazyregexp.New(`^([A-Z0-9][a-zA-Z0-9]*)?$`)
)

var conventions = []convention{
	{"convention-description", "no description", "describe each field; kubectl explain and editors show the text",
		func(n *node) bool { return n.name != "" && n.Description == "" }},
	{"convention-field-name", "not in camelCase", "start with a lower-case letter, and use no hyphens or underscores",
		func(n *node) bool { return n.name != "" && !lowerCamelCase().MatchString(n.name) }},
	{"convention-enum-case", "enum values are not in CamelCase", "write constants as in IfNotPresent",
		func(n *node) bool {
			return slices.ContainsFunc(enumOf(n), func(value any) bool {
				text, ok := value.(string)
				return ok && !upperCamelCase().MatchString(text)
			})
		}},
	{"convention-float", "floating-point numbers do not survive every round trip", "use an integer in a smaller unit, or a quantity",
		func(n *node) bool { return n.Type == "number" }},
	{"convention-integer-format", "an integer has no size", "add format: int32 or format: int64",
		func(n *node) bool { return n.Type == "integer" && n.Format != "int32" && n.Format != "int64" }},
	{"convention-list-type", "a list does not say how it merges", "set x-kubernetes-list-type to atomic, set or map",
		func(n *node) bool { return n.Type == "array" && n.XListType == nil }},
	{"convention-unbounded", "no limit on size", "set maxLength, maxItems or maxProperties",
		func(n *node) bool { return n.missingBound() != "" }},
	{"convention-required-status", "status is required, but a new object has none", "take status out of the root's required",
		func(n *node) bool { return n.path == "status" && n.required() }},
}

func (s *subject) checkConventions(v version) (findings []ruleFinding) {
	for _, c := range conventions {
		if level, set := s.options.Levels[c.rule]; s.options.Conventions || set && level != report.Off {
			broken := v.root.find(func(n *node) bool { return !n.inBuiltIn() && c.brokenBy(n) })
			findings = append(findings, groupedFinding(c.rule, broken, c.message, c.hint)...)
		}
	}
	return findings
}

// inBuiltIn reports whether a field is Kubernetes' own, and so not the author's to change.
func (n *node) inBuiltIn() bool {
	return n.parent != nil && (n.parent.builtIn(n.name) || n.parent.inBuiltIn())
}
