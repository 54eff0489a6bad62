package reference

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const nodePortPath = "spec.ports[].nodePort"

// checkNodePorts warns each Service but the first that asks for a node port.
func (c *checker) checkNodePorts() {
	for _, port := range c.content.all(nodePortPath) {
		number, _ := port.content.(int64)
		for _, e := range c.scope.byNodePort[number] {
			if e.identity() == c.id {
				break
			}
			// Examples in separate files use the same few ports.
			if e.source == c.source || c.app != nil && e.source.app != nil && deployedTogether(c.app, e.source.app) || c.app == nil && c.landsWith(e) && c.namesNamespace(e) {
				c.warn(port, fmt.Sprintf("%s has node port %d too", e.identity(), number), "the server refuses the one that is applied later", e)
				break
			}
		}
	}
}

// checkWriters warns each app but the first that writes an object.
func (c *checker) checkWriters() {
	if c.app == nil || hasPlaceholder(c.id.name) || hasPlaceholder(c.object.Namespace) {
		return
	}
	for _, e := range c.scope.get(c.id) {
		if e.source == c.source {
			return
		}
		if e.isMade || e.source.app == nil || !deployedTogether(c.app, e.source.app) {
			continue
		}
		mine, theirs := c.object.Document().Objects(), e.rendered()
		own := mine[max(slices.IndexFunc(mine, func(o *manifest.Object) bool { return o.Key() == c.object.Key() }), 0)]
		// Apps often each bring the Namespace or CRD that they need.
		isShared := c.id.kind == kind{Kind: "Namespace"} || c.id.kind == manifest.CRDKind.GroupKind() && reflect.DeepEqual(own.Content["spec"], theirs.Content["spec"])
		if !isShared && keepsWriting(c.app, own) && keepsWriting(e.source.app, theirs) {
			at := value{parent: &value{parent: &c.content, key: "metadata"}, key: "name"}
			c.warn(at, fmt.Sprintf("%s and %s both write this object", e.source.app.Name, c.app.Name), "each undoes the other's changes; leave it to one of them", e)
		}
		return
	}
}

func keepsWriting(a *app.App, object *manifest.Object) bool {
	if object.Content == nil {
		return false
	}
	write := a.Prepare(object)
	return write.Skip == "" && !write.NeverUpdated && !strings.EqualFold(app.Annotation(object, "kustomize.toolkit.fluxcd.io/ssa"), "Merge")
}

// deployedTogether reports whether two apps of a cluster are surely no alternatives: they have
// one root, or roots in one folder, and neither comes from another declaration of the other.
func deployedTogether(a, b *app.App) bool {
	first, second := lineage(a), lineage(b)
	for _, x := range first {
		for _, y := range second {
			if x != y && x.Declaration != nil && y.Declaration != nil && x.Kind == y.Kind && x.Declaration.NamespacedName() == y.Declaration.NamespacedName() {
				return false
			}
		}
	}
	return filepath.Dir(first[len(first)-1].Anchor) == filepath.Dir(second[len(second)-1].Anchor)
}

func lineage(a *app.App) (all []*app.App) {
	for ; a != nil; a = a.Parent {
		all = append(all, a)
	}
	return all
}

// checkCycle warns if what the object waits for waits for the object.
func (c *checker) checkCycle(at value, first identity) {
	// before leads back from each object that was reached.
	before := map[*entry]*entry{}
	var queue []*entry
	reach := func(id identity, from *entry) {
		// Several of one name are alternatives, and it is not known which one counts.
		if found := c.find(c.scope, id); len(found) == 1 && c.landsWith(found[0]) {
			if _, seen := before[found[0]]; !seen {
				before[found[0]], queue = from, append(queue, found[0])
			}
		}
	}
	for reach(first, nil); len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if e.identity() != c.id {
			for _, next := range e.load().dependsOn {
				reach(next, e)
			}
			continue
		}
		var names []string
		var target *entry
		for ; e != nil; e = before[e] {
			names, target = append(names, e.name), e
		}
		names = append(names, c.id.name)
		slices.Reverse(names)
		if target.identity() == c.id {
			target = nil
		}
		if len(names) > 8 {
			names = slices.Concat(names[:6], []string{"...", c.id.name})
		}
		c.warn(at, "it waits for itself: "+strings.Join(names, " -> "), "Flux applies none of these; remove one of the dependencies", target)
		return
	}
}
