package lint

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
)

// costWarningFraction is the fraction of a cost budget above which one more clause may exceed it.
const costWarningFraction = 0.5

func checkCost(v version, rules []celRule) (findings []ruleFinding) {
	if len(rules) == 0 {
		return nil
	}
	var total float64
	var costly []celRule
	for _, rule := range rules {
		total += rule.cost + rule.messageCost
		if rule.maxCost() >= costWarningFraction*validation.StaticEstimatedCostLimit {
			costly = append(costly, rule)
		}
	}
	worst := slices.MaxFunc(rules, func(a, b celRule) int { return cmp.Compare(a.maxCost(), b.maxCost()) })
	if len(costly) > 0 {
		message := fmt.Sprintf("a rule on %s is estimated at %s of the cost budget for one rule", worst.on, percentOf(worst.maxCost(), validation.StaticEstimatedCostLimit))
		if len(costly) > 1 {
			message += fmt.Sprintf(" (the most expensive of %d rules that use over half of it)", len(costly))
		}
		findings = append(findings, ruleFinding{celCost, worst.field, message, costHint(append([]celRule{worst}, costly...))})
	}
	if total >= costWarningFraction*validation.StaticEstimatedCRDCostLimit {
		byCost := slices.SortedStableFunc(slices.Values(rules), func(a, b celRule) int { return cmp.Compare(b.maxCost(), a.maxCost()) })
		findings = append(findings, ruleFinding{
			celCost, v.root.field,
			fmt.Sprintf("the rules are estimated at %s of the cost budget for a schema; the most expensive rule is on %s", percentOf(total, validation.StaticEstimatedCRDCostLimit), worst.on),
			costHint(byCost[:min(len(byCost), 3)]),
		})
	}
	return findings
}

func (r celRule) maxCost() float64 { return max(r.cost, r.messageCost) }

func percentOf(cost, budget float64) string {
	if cost > 100*budget {
		return "over 10000%"
	}
	return fmt.Sprintf("%.0f%%", 100*cost/budget)
}

func costHint(rules []celRule) string {
	var bounds []string
	for _, rule := range rules {
		for _, n := range rule.unbounded() {
			if bound := n.missingBound() + " on " + n.String(); !slices.Contains(bounds, bound) {
				bounds = append(bounds, bound)
			}
		}
	}
	if len(bounds) == 0 {
		return "lower maxItems, maxProperties or maxLength on what the rule reads and on the lists above it, or simplify it"
	}
	return "set " + abbreviate(bounds)
}

// unbounded returns the lists and maps above a rule that have no size limit, then
// the values that it reads and that have none.
func (r celRule) unbounded() (found []*node) {
	for above := r.on.parent; above != nil; above = above.parent {
		if above.missingBound() != "" {
			found = append(found, above)
		}
	}
	var read func(*node)
	read = func(n *node) {
		if n.missingBound() != "" {
			found = append(found, n)
		}
		for _, child := range n.children {
			if child.name == "" || selects(r.Rule+" "+r.MessageExpression, child.name) {
				read(child)
			}
		}
	}
	read(r.on)
	return found
}
