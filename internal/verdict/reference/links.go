package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Link is a field that refers to other objects, or to a key or a port of theirs.
type Link struct {
	Field string
	// Targets returns where those were written. It traces origins, which takes time.
	Targets func() []report.Position
}

// Links returns the references of one of the workspace's objects that lead somewhere.
func (x *Index) Links(object *manifest.Object) (links []Link) {
	s := x.sources[object.File]
	if s == nil || object.Content == nil {
		return nil
	}
	c := &checker{Index: x, source: s, loose: x.looseBeside(s.scope), id: s.identify(object), object: object, content: value{content: object.Content}}
	add := func(at value, found []*entry, part any) {
		links = append(links, Link{at.field(), func() (all []report.Position) {
			for _, e := range found {
				all = append(all, e.positionOf(part))
			}
			return all
		}})
	}
	for _, r := range rowsFrom[c.id.kind] {
		for _, holder := range c.content.all(r.at) {
			id, ok := c.targetOf(r, holder)
			found := c.mayMean(id)
			if !ok || len(found) == 0 {
				continue
			}
			add(value{parent: &holder, key: r.name}, found, nil)
			if r.typed && holder.text("kind") != "" {
				add(value{parent: &holder, key: "kind"}, found, nil)
			}
			if r.part != "" {
				for _, part := range holder.all(r.part) {
					add(part, found, part.content)
				}
			}
		}
	}
	return links
}

// mayMean returns the nearest objects of a name: those of the cluster, or else loose ones.
func (c *checker) mayMean(id identity) []*entry {
	scopes := []*scope{c.scope, c.loose}
	if c.app == nil { // a loose file may be meant for any cluster
		scopes = append(scopes, c.inApps())
	}
	for _, s := range scopes {
		found := c.find(s, id)
		if len(found) == 0 && id.namespace == "" {
			found = s.named(id.kind, id.name)
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// positionOf returns where one of an entry's keys or ports was written, or else its name. part may be nil.
func (e *entry) positionOf(part any) report.Position {
	documents, _ := e.source.file.Documents() // without them, the object's first line will do
	if int(e.document) >= len(documents) {
		return e.position()
	}
	objects := documents[e.document].Objects()
	if int(e.item) >= len(objects) {
		return e.position()
	}
	object, field := objects[e.item], "metadata.name"
	for _, path := range partPaths[e.kind] {
		for _, v := range (value{content: object.Content}).all(path) {
			isKey := strings.HasSuffix(path, "*")
			if isKey && part == v.key || !isKey && part != nil && fmt.Sprint(part) == fmt.Sprint(v.content) {
				field = v.field()
			}
		}
	}
	position := object.Locate(field)
	position.File = cmp.Or(position.File, e.source.file.Path)
	return position
}

var listIndex = lazyregexp.New(`\[\d+\]`)

// MayNameNamespace reports whether the reference whose name is at a field may have a namespace beside it.
func MayNameNamespace(field string) bool {
	path := listIndex().ReplaceAllString(field, "[]")
	return slices.ContainsFunc(references, func(r row) bool { return r.namespaced && join(r.at, "name") == path })
}
