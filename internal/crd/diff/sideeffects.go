package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

// addSafeOrSideEffect reports a change under its safe rule, or as a side effect if a nearby constraint may now fail.
func (c *comparison) addSafeOrSideEffect(constraint string, r rule, at fieldRef, message string) {
	if constraint != "" {
		r, message = sideEffect, message+", which may violate "+constraint
	}
	c.add(r, at, "%s", message)
}

// presenceConstraint names a constraint above a field that can tell whether the field is there.
func (n *node) presenceConstraint() string {
	if n.parent != nil && n.parent.current.MaxProperties != nil {
		return "maxProperties of " + n.parent.field
	}
	for above := n.parent; above != nil; above = above.parent {
		if len(above.current.Enum) > 0 {
			return "the enum of " + above.field
		}
		if slices.ContainsFunc(branchesOf(above.current), func(branch schema) bool { return dependsOnField(&branch, n.name) }) {
			return "an allOf, anyOf, oneOf or not of " + above.field
		}
		// Only through dyn can a rule count fields, or read one that it does not name.
		for _, r := range parseRules(above.current) {
			if strings.Contains(r.canonical, "dyn(") {
				return fmt.Sprintf("the rule %s of %s", showRule(r), above.field)
			}
		}
	}
	return ""
}

// dependsOnField reports whether a junctor's branch names a field, or constrains the object as a whole.
func dependsOnField(branch *schema, name string) bool {
	return anywhere(branch, func(s *schema) bool {
		// Any name may be that of a map's entry.
		return name == "" && len(s.Required)+len(s.Properties) > 0 || slices.Contains(s.Required, name) || schemawalk.Property(name).In(s) != nil ||
			s.MinProperties != nil || s.MaxProperties != nil || len(s.Enum) > 0 && isCompound(s.Enum[0].Raw)
	})
}

func isCompound(raw []byte) bool { return len(raw) > 0 && (raw[0] == '{' || raw[0] == '[') }

// defaultsMayClash is for a default with more defaults below it. The server
// validates each of them alone, and never what they add up to.
func defaultsMayClash(field *schema) bool {
	return anywhere(field, func(s *schema) bool {
		checksWholeValue := len(s.XValidations)+len(s.Enum)+len(branchesOf(s)) > 0 || s.MaxProperties != nil
		return checksWholeValue && anywhere(s, func(below *schema) bool { return below != s && below.Default != nil })
	})
}

// anywhere searches a schema, its children and its junctors' branches.
func anywhere(s *schema, matches func(*schema) bool) bool {
	return matches(s) ||
		slices.ContainsFunc(schemawalk.Steps(s), func(step schemawalk.Step) bool { return anywhere(step.In(s), matches) }) ||
		slices.ContainsFunc(branchesOf(s), func(branch schema) bool { return anywhere(&branch, matches) })
}

// ruleReadingField names a CEL rule, here or above, that may read this field.
func (n *node) ruleReadingField() string { return n.ruleReadingProperty("") }

// ruleReadingProperty is ruleReadingField for one of this field's properties.
func (n *node) ruleReadingProperty(name string) string {
	for path := []string{name}; n != nil; n, path = n.parent, append([]string{n.name}, path...) {
		for _, r := range parseRules(n.current) {
			if r.mayRead(path) {
				return fmt.Sprintf("the rule %s of %s", showRule(r), n.field)
			}
		}
	}
	return ""
}
