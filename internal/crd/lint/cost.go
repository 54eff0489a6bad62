package lint

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
)

// nearBudget is the share of a budget past which one more clause may break it.
const nearBudget = 0.5

func checkCost(v version, rules []celRule) (notes []note) {
	if len(rules) == 0 {
		return nil
	}
	var total float64
	var costly []celRule
	for _, rule := range rules {
		total += rule.cost + rule.messageCost
		if rule.dearest() >= nearBudget*validation.StaticEstimatedCostLimit {
			costly = append(costly, rule)
		}
	}
	worst := slices.MaxFunc(rules, func(a, b celRule) int { return cmp.Compare(a.dearest(), b.dearest()) })
	if len(costly) > 0 {
		message := fmt.Sprintf("a rule on %s is estimated at %s of the cost budget for one rule", worst.on, share(worst.dearest(), validation.StaticEstimatedCostLimit))
		if len(costly) > 1 {
			message += fmt.Sprintf(" (the dearest of %d that are past half)", len(costly))
		}
		notes = append(notes, note{celCost, worst.field, message, costHint(append([]celRule{worst}, costly...))})
	}
	if total >= nearBudget*validation.StaticEstimatedCRDCostLimit {
		byCost := slices.SortedStableFunc(slices.Values(rules), func(a, b celRule) int { return cmp.Compare(b.dearest(), a.dearest()) })
		notes = append(notes, note{
			celCost, v.root.field,
			fmt.Sprintf("the rules are estimated at %s of the cost budget for a schema; the dearest is on %s", share(total, validation.StaticEstimatedCRDCostLimit), worst.on),
			costHint(byCost[:min(len(byCost), 3)]),
		})
	}
	return notes
}

func (r celRule) dearest() float64 { return max(r.cost, r.messageCost) }

func share(cost, budget float64) string {
	if cost > 100*budget {
		return "over 100 times all"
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
	return "set " + few(bounds)
}

// unbounded finds the lists and maps that repeat a rule without limit, then the
// values of unlimited size that it reads.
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
