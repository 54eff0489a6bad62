package reference

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

// checkAbsent looks for a sign that a name which is not in the cluster is a mistake.
func (c *checker) checkAbsent(at value, id identity) {
	if isBuiltIn(id) || c.isPartial() || c.mayBeThere(id) {
		return
	}
	absent := func() string { return id.String() + " is not in the input" }
	// A chart may make a name that is near another app's, but hardly one that is near a name beside the reference.
	isEvidence := func(e *entry) bool { return c.landsWith(e) && !c.chartIsLikelyToMake(id, e.source == c.source) }
	near := c.nearName(id, isEvidence)
	switch {
	case c.wasRemoved(id):
		advice := "put it back, or remove the reference"
		if near != nil {
			advice = spelling.Ask(near.name)
		}
		c.warn(at, id.String()+" was in the previous version, and is gone", advice, near)
		return
	case near != nil && withoutHash(near) == id.name:
		c.warn(at, absent(), "kustomize added a hash to that name, and not to this reference; give both one namespace, or set disableNameSuffixHash", near)
		return
	case near != nil:
		c.warn(at, absent(), spelling.Ask(near.name), near)
		return
	}
	for _, name := range builtIn[id.kind] {
		if len(name) > len("admin") && isTypo(id.name, name) {
			c.warn(at, absent(), spelling.Ask(name), nil)
			return
		}
	}
	if other := c.misplaced(id); other != nil && !c.chartIsLikelyToMake(id, false) && (other.source == c.source || !c.unrenderedMayMake(id, nil)) {
		c.warn(at, absent(), hint.DidYouMeanObject(other.identity().named()), other)
	} else if c.Missing && !c.unrenderedMayMake(id, nil) {
		c.findings = append(c.findings, c.finding(RuleMissing, at, absent(), ""))
	}
}

func (c *checker) isPartial() bool { return c.app != nil && c.app.Status != report.Rendered }

// mayBeThere reports whether something that the reference does not plainly name may yet be its target.
func (c *checker) mayBeThere(id identity) bool {
	for _, s := range []*scope{c.scope, c.loose} {
		if len(c.find(s, id)) > 0 || id.namespace == "" && len(s.named(id.kind, id.name)) > 0 ||
			slices.ContainsFunc(s.patterns[id.kind], func(e *entry) bool { return mayBecome(e.name, id.name) }) {
			return true
		}
	}
	// A StatefulSet's claims are named TEMPLATE-SET-ORDINAL.
	if rest, ok := strings.CutSuffix(strings.TrimRight(id.name, "0123456789"), "-"); ok && id.kind == claim {
		for _, rest, ok = strings.Cut(rest, "-"); ok; _, rest, ok = strings.Cut(rest, "-") {
			if len(c.find(c.scope, identity{statefulSet, id.namespace, rest})) > 0 {
				return true
			}
		}
	}
	// A loose file may be meant for any cluster.
	return c.app == nil && slices.ContainsFunc(c.inApps().named(id.kind, id.name), func(e *entry) bool {
		return id.namespace == "" || e.namespace == "" || e.namespace == id.namespace
	})
}

// misplaced returns an object of the right name that has another kind or namespace, or nil.
func (c *checker) misplaced(id identity) *entry {
	// Flux's objects are seldom made outside the repository.
	isEvidence := func(e *entry) bool { return e.source == c.source || isFlux(id.kind) && c.app != nil && c.landsWith(e) }
	for _, set := range confusable {
		if !slices.Contains(set, id.kind) {
			continue
		}
		for _, other := range set {
			namespace := id.namespace
			if other == role {
				namespace = c.id.namespace
			}
			for _, e := range c.find(c.scope, identity{other, namespace, id.name}) {
				if isEvidence(e) {
					return e
				}
			}
		}
	}
	if id.kind == secret || id.kind == configMap { // several tools copy these between namespaces
		return nil
	}
	for _, e := range c.scope.named(id.kind, id.name) {
		if isEvidence(e) {
			return e
		}
	}
	return nil
}

// unrendered is what is known of an app that was not rendered in full.
type unrendered struct {
	*app.App
	// name is the one that a chart gives its objects. namespace is empty if it may be any.
	name, namespace string
	isChart         bool
}

// findUnrendered sorts them by name.
func (s *scope) findUnrendered() (all []unrendered) {
	for _, a := range s.unfinished {
		u := unrendered{App: a}
		if a.Declaration != nil {
			declaration := a.Declaration.Load()
			content := value{content: declaration.Content}
			u.name, u.isChart = declaration.Name, declaration.Kind == helmRelease.Kind
			if names := content.texts("spec.releaseName"); len(names) > 0 {
				u.name = names[0]
			}
			if named := append(content.texts("spec.targetNamespace"), content.texts("spec.destination.namespace")...); len(named) > 0 {
				u.namespace = named[0]
			} else if u.isChart {
				u.namespace = declaration.Namespace
			}
		}
		all = append(all, u)
	}
	slices.SortFunc(all, func(a, b unrendered) int { return strings.Compare(a.name, b.name) })
	return all
}

func (u unrendered) mayMake(id identity) bool {
	return (!u.isChart || !isFlux(id.kind)) && (u.namespace == "" || id.namespace == "" || u.namespace == id.namespace || hasPlaceholder(u.namespace))
}

// unrenderedMayMake reports whether an app that was not rendered may make an object. counts, if set, picks the apps.
func (c *checker) unrenderedMayMake(id identity, counts func(unrendered) bool) bool {
	return slices.ContainsFunc(c.scope.unrendered(), func(u unrendered) bool { return u.mayMake(id) && (counts == nil || counts(u)) })
}

// chartIsLikelyToMake reports whether an object is named after an app that was not rendered: exactly, or in part.
func (c *checker) chartIsLikelyToMake(id identity, exactly bool) bool {
	mayMake := func(name string) bool {
		all := c.scope.unrendered()
		start, end := equalRange(all, func(u unrendered) int { return strings.Compare(u.name, name) })
		return slices.ContainsFunc(all[start:end], func(u unrendered) bool { return u.mayMake(id) })
	}
	const longestName = 253
	for rest, more := id.name, !exactly && len(c.scope.unfinished) > 0; more; _, rest, more = strings.Cut(rest, "-") {
		for end := 1; end <= min(len(rest), longestName); end++ {
			if (end == len(rest) || rest[end] == '-') && mayMake(rest[:end]) {
				return true
			}
		}
	}
	return mayMake(id.name)
}
