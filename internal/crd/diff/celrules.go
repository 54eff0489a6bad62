package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// celRules pairs a field's old and new rules, trying the closest matches first. Their order is ignored.
func (c *comparison) celRules(n *node) {
	if slices.Equal(showEach(n.old.XValidations), showEach(n.current.XValidations)) {
		return
	}
	old, current := parseRules(n.old), parseRules(n.current)
	at := func(r celRule) fieldRef { return n.key(fmt.Sprintf("x-kubernetes-validations[%d].rule", r.index)) }
	pair := func(alike func(was, is celRule) bool, report func(was, is celRule)) {
		current = slices.DeleteFunc(current, func(is celRule) bool {
			i := slices.IndexFunc(old, func(was celRule) bool { return alike(was, is) })
			if i >= 0 {
				report(old[i], is)
				old = slices.Delete(old, i, i+1)
			}
			return i >= 0
		})
	}
	changed := func(was, is celRule) {
		c.add(celRuleChanged, at(is), "%s", change("rule", showRule(was), showRule(is)))
	}

	pair(func(was, is celRule) bool { return show(was.ValidationRule) == show(is.ValidationRule) }, func(_, _ celRule) {})
	pair(func(was, is celRule) bool { return was.canonical == is.canonical }, func(was, is celRule) {
		c.reworded(n.key(fmt.Sprintf("x-kubernetes-validations[%d]", is.index)), was, is)
	})
	current = slices.DeleteFunc(current, func(is celRule) bool {
		from := n.movedFrom(is)
		if from != "" {
			c.add(celRuleMoved, at(is), "rule %s is equivalent to an old rule of %s", showRule(is), from)
		}
		return from != ""
	})
	pair(func(was, is celRule) bool { return was.Message != "" && was.Message == is.Message }, changed)
	current = slices.DeleteFunc(current, func(is celRule) bool {
		holds := n.holdsWithoutNewFields(is)
		if holds {
			c.add(celRuleForNewField, at(is), "rule %s was added; objects that do not use the new fields or enum values always pass it", showRule(is))
		}
		return holds
	})
	pair(similar, changed)
	pair(func(was, is celRule) bool {
		// Rules with different messages are taken to be unrelated.
		return len(old) == 1 && len(current) == 1 && (was.Message == "" || is.Message == "")
	}, changed)

	for _, is := range current {
		c.add(celRuleAdded, at(is), "rule %s was added", showRule(is))
	}
	for _, was := range old {
		what := "rule"
		if slices.ContainsFunc(parseRules(n.current), func(is celRule) bool { return is.canonical == was.canonical }) {
			what = "a repeat of the rule"
		}
		c.add(celRuleRemoved, n.key("x-kubernetes-validations"), "%s %s was removed", what, showRule(was))
	}
}

func (c *comparison) reworded(at fieldRef, was, is celRule) {
	if was.Rule != is.Rule {
		c.add(celRuleReworded, at.key("rule"), "rule %s was only reformatted", showRule(is))
	}
	was.Rule, was.OptionalOldSelf = is.Rule, is.OptionalOldSelf
	c.diffKeys(celRuleReworded, at, was.ValidationRule, is.ValidationRule)
}

// similar reports whether at most half of a rule's text was edited.
func similar(was, is celRule) bool {
	return 2*levenshtein.ComputeDistance(was.Rule, is.Rule) <= max(len(was.Rule), len(is.Rule))
}

// movedFrom names the field, this one, its parent or a child, whose old rule implies a new rule here.
func (n *node) movedFrom(r celRule) string {
	if slices.ContainsFunc(parseRules(n.old), func(was celRule) bool { return was.canonical == r.canonical }) {
		return n.field
	}
	if n.name != "" {
		bare, guarded := r.fromParent(n.name)
		if slices.ContainsFunc(parseRules(n.parent.old), func(was celRule) bool { return was.canonical == bare || was.canonical == guarded }) {
			return n.parent.field
		}
	}
	// On the parent, a transition rule also runs when the field was absent before.
	if strings.Contains(r.canonical, "oldSelf") {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(n.old.Properties)) {
		child := n.property(name)
		for _, was := range parseRules(child.old) {
			if bare, guarded := was.fromParent(name); r.canonical == guarded && !child.old.Nullable || r.canonical == bare && n.alwaysHadField(name) {
				return child.field
			}
		}
	}
	return ""
}

// fromParent is the canonical form of a field's rule as its parent would write it, without and with a test for presence.
func (r celRule) fromParent(name string) (bare, guarded string) {
	escaped, ok := apiservercel.Escape(name)
	if !ok || r.tree == nil || r.optionalOldSelf() {
		return "", ""
	}
	bare = canonicalForm(r.tree, map[string]string{"self": "self." + escaped, "oldSelf": "oldSelf." + escaped}, 0)
	alternatives := bare
	if functionOf(r.tree) == "_||_" {
		alternatives = bare[len("_||_(") : len(bare)-1]
	}
	return bare, "_||_(!_(has(self." + escaped + "))," + alternatives + ")"
}
