package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/crdkit/crdkit/internal/text/spelling"
)

type label struct{ key, value string }

func (l label) String() string { return l.key + "=" + l.value }

func sortedLabels(entries map[string]string) []label {
	labels := make([]label, 0, len(entries))
	for key, text := range entries {
		labels = append(labels, label{key, text})
	}
	slices.SortFunc(labels, func(a, b label) int { return cmp.Compare(a.key, b.key) })
	return labels
}

// pods holds the workloads of one namespace.
type pods struct {
	byLabel map[label][]*entry
	// labels are the keys of byLabel, in the order of the input.
	labels []label
	// patterns are the workloads that have a placeholder in a label.
	patterns   []*entry
	nearLabels sync.Map
}

func (p *pods) add(e *entry) {
	for _, l := range e.labels {
		if len(p.byLabel[l]) == 0 {
			p.labels = append(p.labels, l)
		}
		p.byLabel[l] = append(p.byLabel[l], e)
	}
	if slices.ContainsFunc(e.labels, func(l label) bool { return hasPlaceholder(l.value) }) {
		p.patterns = append(p.patterns, e)
	}
}

func (e *entry) hasLabel(wanted label) bool {
	return slices.ContainsFunc(e.labels, func(l label) bool { return l == wanted || l.key == wanted.key && mayBecome(l.value, wanted.value) })
}

// selected returns up to limit workloads of a scope whose Pods a selector picks.
func (c *checker) selected(s *scope, selector []label, limit int) (found []*entry) {
	for _, namespace := range c.namespacesFor(c.id.namespace) {
		p := s.pods[namespace]
		if p == nil {
			continue
		}
		rarest := slices.MinFunc(selector, func(a, b label) int { return len(p.byLabel[a]) - len(p.byLabel[b]) })
		for _, candidates := range [][]*entry{p.byLabel[rarest], p.patterns} {
			for _, e := range candidates {
				if !slices.ContainsFunc(selector, func(l label) bool { return !e.hasLabel(l) }) {
					if found = append(found, e); len(found) == limit {
						return found
					}
				}
			}
		}
	}
	return found
}

// maxSelected is how many workloads of a selector are looked at. With that many, its ports are not checked.
const maxSelected = 32

func (c *checker) checkSelector() {
	selector := slices.DeleteFunc(sortedLabels(c.content.entries("spec.selector")), func(l label) bool { return slices.Contains(controllerLabels, l.key) })
	if len(selector) == 0 || slices.Contains(c.content.texts("spec.type"), "ExternalName") ||
		slices.ContainsFunc(selector, func(l label) bool { return hasPlaceholder(l.key) || hasPlaceholder(l.value) }) {
		return
	}
	named := slices.DeleteFunc(c.content.all("spec.ports[].targetPort"), func(port value) bool { return !isPortName(port) })
	limit := maxSelected
	if len(named) == 0 {
		limit = 1
	}
	found := c.selected(c.scope, selector, limit)
	if len(found) == 0 {
		found = c.selected(c.loose, selector, limit)
	}
	switch {
	case len(found) == 0 && !c.isPartial():
		c.checkUnselected(selector)
	case len(found) < maxSelected:
		for _, port := range named {
			c.checkPart(port, found)
		}
	}
}

// checkUnselected looks for a sign that a selector which picks no Pods is a mistake.
func (c *checker) checkUnselected(selector []label) {
	at := c.content.all("spec.selector")[0]
	var words []string
	for _, l := range selector {
		words = append(words, l.String())
	}
	message := "no Pod in the input has the labels " + strings.Join(words, ",")
	// A chart labels its Pods with its name.
	ofChart := func() bool {
		return slices.ContainsFunc(selector, func(l label) bool { return c.chartIsLikelyToMake(identity{deployment, c.id.namespace, l.value}, true) })
	}
	isEvidence := func(e *entry) bool { return c.landsWith(e) && (e.source == c.source || !ofChart()) }
	for i, typed := range selector {
		for _, near := range c.nearLabels(typed) {
			fixed := slices.Clone(selector)
			fixed[i] = near
			found := c.selected(c.scope, fixed, maxSelected)
			if j := slices.IndexFunc(found, isEvidence); j >= 0 {
				c.warn(value{parent: &at, key: typed.key}, message, spelling.Ask(near.String()), found[j])
				return
			}
		}
	}
	// A label that the Pods lack altogether may be set while they run, as on the leader of a database.
	for _, k := range kinds("apps", "Deployment", "StatefulSet", "DaemonSet") {
		for _, e := range c.find(c.scope, identity{k, c.id.namespace, c.id.name}) {
			for _, l := range e.labels {
				if slices.ContainsFunc(selector, func(typed label) bool { return typed.key == l.key && !e.hasLabel(typed) }) && isEvidence(e) {
					c.warn(value{parent: &at, key: l.key}, message, fmt.Sprintf("the Pods of %s have %s", e.identity(), l), e)
					return
				}
			}
		}
	}
	anyWorkload := identity{kind: deployment, namespace: c.id.namespace, name: c.id.name}
	if before := c.scope.previous; before != nil && len(c.selected(before, selector, 1)) > 0 && !c.mayHaveMoved(anyWorkload) {
		c.warn(at, message, "the previous version had such Pods", nil)
	} else if c.Missing && !c.unrenderedMayMake(anyWorkload, nil) {
		c.findings = append(c.findings, c.finding(RuleMissing, at, message, ""))
	}
}

// nearLabels returns the labels of Pods that differ from one by a typo in the key or in the value.
func (c *checker) nearLabels(typed label) (all []label) {
	for _, namespace := range c.namespacesFor(c.id.namespace) {
		p := c.scope.pods[namespace]
		if p == nil || len(p.labels) > maxNearNames {
			continue
		}
		near, known := p.nearLabels.Load(typed)
		if !known {
			var found []label
			for _, l := range p.labels {
				if l.key == typed.key && isTypo(typed.value, l.value) || l.value == typed.value && isTypo(typed.key, l.key) {
					found = append(found, l)
				}
			}
			near, _ = p.nearLabels.LoadOrStore(typed, found)
		}
		all = append(all, near.([]label)...)
	}
	return all
}
