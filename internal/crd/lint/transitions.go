package lint

import (
	"slices"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// checkTransitions finds oldSelf rules that can be bypassed by removing a field and
// adding it again, since they run only when both the old and the new value exist.
func checkTransitions(rules []celRule) []ruleFinding {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r celRule) bool { return !r.usesOldSelf })
	var removable []*node
	for _, rule := range rules {
		if rule.OptionalOldSelf != nil && *rule.OptionalOldSelf {
			continue // It runs when the field comes back.
		}
		if n := removableField(rule, rules); n != nil && !slices.Contains(removable, n) {
			removable = append(removable, n)
		}
	}
	return groupedFinding(dodgeableTransition, removable,
		"an oldSelf rule can be bypassed by removing an optional field, then adding it with a new value",
		"require the field, or give its parent a rule such as has(self.NAME) == has(oldSelf.NAME)")
}

// removableField is the nearest optional field at or above a rule that no other rule guards.
// Removing an entry of a list or map, or a whole spec for one field of it, is not worth a warning.
func removableField(rule celRule, transitions []celRule) *node {
	for n := rule.on; n.name != ""; n = n.parent {
		if topLevel := n.parent.parent == nil; topLevel && (n != rule.on || n.Type == "object" && !comparesSelfToOldSelf().MatchString(rule.Rule)) {
			break
		}
		alwaysThere := n.required() || n.Default != nil || n.parent.builtIn(n.name)
		if !alwaysThere && !slices.ContainsFunc(transitions, func(other celRule) bool { return other.guards(n) }) {
			return n
		}
	}
	return nil
}

var comparesSelfToOldSelf = lazyregexp.New(`\b(self\s*==\s*oldSelf|oldSelf\s*==\s*self)\s*($|[)&|])`)

// guards reports whether a transition rule further up seems to notice a field's removal.
func (r celRule) guards(field *node) bool {
	for above := field.parent; above != nil; above = above.parent {
		if above == r.on {
			return selects(r.Rule, field.name) || comparesSelfToOldSelf().MatchString(r.Rule)
		}
	}
	return false
}
