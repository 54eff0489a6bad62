package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	// RuleBroken is for a reference that is likely to be a mistake.
	RuleBroken = "broken-reference"
	// RuleMissing is for any other reference to an object that is not in the input.
	RuleMissing = "missing-reference"
)

// checker checks one object.
type checker struct {
	*Index
	*source
	// loose holds the loose objects, which count as there in every cluster.
	loose    *scope
	id       identity
	object   *manifest.Object
	content  value
	findings []report.Finding
}

// Check returns the warnings on one of the workspace's objects. A nil Index has none.
func (x *Index) Check(object *manifest.Object) []report.Finding {
	if x == nil || object.Content == nil {
		return nil
	}
	s, k := x.sources[object.File], object.GroupVersionKind().GroupKind()
	if s.app == nil && rowsFrom[k] == nil && k != service || s.isUncertain(object.Document().Number()) {
		return nil
	}
	c := &checker{Index: x, source: s, loose: x.looseBeside(s.scope), id: s.identify(object), object: object, content: value{content: object.Content}}
	for _, r := range rowsFrom[c.id.kind] {
		for _, holder := range c.content.all(r.at) {
			c.checkReference(r, holder)
		}
	}
	if template, ok := podTemplates[c.id.kind]; ok {
		c.checkOwnPorts(template)
	}
	if c.id.kind == service {
		c.checkSelector()
		c.checkNodePorts()
	}
	c.checkWriters()
	return c.findings
}

// targetOf returns the object that a reference names. It is false for a kind that is not indexed.
func (c *checker) targetOf(r row, holder value) (identity, bool) {
	to, ok := r.target(holder)
	id := identity{to, c.id.namespace, holder.text(r.name)}
	if r.namespaced {
		id.namespace = cmp.Or(holder.text("namespace"), id.namespace)
	}
	if to == clusterRole {
		id.namespace = ""
	}
	return id, ok
}

func (c *checker) checkReference(r row, holder value) {
	id, ok := c.targetOf(r, holder)
	if !ok || id.name == "" || holder.get("optional") == true || hasPlaceholder(id.name) || hasPlaceholder(id.namespace) || c.isExempt(r, holder) {
		return
	}
	name := value{parent: &holder, key: r.name}
	found := c.find(c.scope, id)
	if len(found) == 0 && c.app == nil {
		found = c.find(c.loose, id)
	}
	if len(found) == 0 {
		c.checkAbsent(name, id)
		return
	}
	if r.waits {
		c.checkCycle(name, id)
	}
	if r.part == "" {
		return
	}
	parts := holder.all(r.part)
	if len(parts) == 0 && r.defaultPart != nil {
		name.content = r.defaultPart
		parts = []value{name}
	}
	for _, part := range parts {
		c.checkPart(part, found)
	}
}

func (c *checker) isExempt(r row, holder value) bool {
	// The AWS load balancer controller reads such a backend from an annotation.
	if port, _ := holder.get("port").(map[string]any); port["name"] == "use-annotation" {
		return true
	}
	return r.unless != "" && slices.ContainsFunc(c.content.all("metadata.annotations.*"), func(v value) bool {
		return strings.HasPrefix(v.key, r.unless) || v.key == "kubernetes.io/tls-acme"
	})
}

// checkPart warns if none of the objects that a reference may mean has a key or port.
func (c *checker) checkPart(at value, among []*entry) {
	var part, quoted string
	switch content := at.content.(type) {
	case string:
		part = content
	case int64:
		part = fmt.Sprint(content)
		quoted = part
	}
	if part == "" || hasPlaceholder(part) || slices.ContainsFunc(among, func(e *entry) bool { return e.mayHave(part) }) {
		return
	}
	i := slices.IndexFunc(among, c.landsWith)
	if i < 0 {
		return
	}
	target := among[i]
	message := fmt.Sprintf("%s has no %s %s", target.identity(), partNoun(target.kind), cmp.Or(quoted, fmt.Sprintf("%q", part)))
	c.warn(at, message, choices(part, target.load().parts), target)
}

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }

func isPortName(port value) bool {
	name, _ := port.content.(string)
	return !isNumber(name)
}

// choices offers the nearest of some parts, or else the first few of the same sort.
func choices(typed string, parts []string) string {
	parts = slices.DeleteFunc(slices.Compact(slices.Clone(parts)), func(part string) bool { return isNumber(part) != isNumber(typed) })
	if hint := spelling.Hint(typed, parts); hint != "" && !isNumber(typed) {
		return hint
	} else if len(parts) == 0 {
		return ""
	}
	return "it has " + report.FirstFew(parts, 5)
}

// checkOwnPorts looks at the ports that probes and hooks name, which the kubelet looks up in the same container.
func (c *checker) checkOwnPorts(template string) {
	for _, list := range containerLists {
		for _, container := range c.content.all(join(template, "spec", list)) {
			for _, path := range ownPorts {
				for _, port := range container.all(path) {
					name, _ := port.content.(string)
					if !isPortName(port) || hasPlaceholder(name) || container.text("image") == "auto" {
						continue
					}
					if names := container.texts("ports[].name"); !slices.Contains(names, name) && !slices.ContainsFunc(names, hasPlaceholder) {
						c.warn(port, fmt.Sprintf("container %q has no port %q", container.text("name"), name), choices(name, names), nil)
					}
				}
			}
		}
	}
}

// landsWith reports whether an entry is applied together with the object, and so is evidence against it.
// Loose files may be unrelated examples.
func (c *checker) landsWith(e *entry) bool {
	switch {
	case e.source == c.source:
		return true
	case c.app != nil || e.source.app != nil:
		return e.source.scope == c.scope
	case e.source.scope == c.scope:
		return !c.scope.hasAlternatives()
	}
	return !c.loose.hasAlternatives() && c.namesNamespace(e)
}

// namesNamespace reports whether an entry is in a namespace of its author's choice.
func (c *checker) namesNamespace(e *entry) bool { return e.namespace != "" && e.namespace != "default" }

// warn adds a finding of RuleBroken. related may be nil.
func (c *checker) warn(at value, message, hint string, related *entry) {
	finding := c.finding(RuleBroken, at, message, hint)
	if related != nil {
		note := related.identity().String() + " is here"
		if related.isMade {
			note = "this makes " + related.identity().String()
		}
		finding.Related = finding.Related.With(related.position(), note)
		if related.source.app != nil {
			for _, secrets := range c.workspace.SecretsIn(related.rendered()) {
				finding = secrets.HideIn(finding, report.WordLength)
			}
		}
	}
	c.findings = append(c.findings, finding)
}

func (c *checker) finding(rule string, at value, message, hint string) report.Finding {
	field := at.field()
	return report.Finding{Severity: report.Warning, Rule: rule, Field: field, Message: message, Hint: hint}.At(c.object.Locate(field))
}
