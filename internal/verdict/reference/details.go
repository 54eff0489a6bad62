package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// details are the names within an object that a reference may ask for.
type details struct {
	// known is false if the object may have more parts than these.
	known bool
	// parts are keys, listeners, or the names and numbers of ports. They are sorted.
	parts     []string
	dependsOn []identity
}

// partPaths says where a kind has its parts. Those of a workload are its containers' named ports.
var partPaths = map[kind][]string{
	configMap: {"data.*", "binaryData.*"},
	secret:    {"data.*", "stringData.*"},
	service:   {"spec.ports[].name", "spec.ports[].port"},
	gateway:   {"spec.listeners[].name"},
}

func partNoun(k kind) string {
	return cmp.Or(map[kind]string{configMap: "key", secret: "key", gateway: "listener"}[k], "port")
}

// load reads the details of all of a file's objects of the entry's kind, so that a file is not read again for each.
func (e *entry) load() *details {
	s := e.source
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.details[e] != nil {
		return s.details[e]
	} else if s.details == nil {
		s.details = map[*entry]*details{}
	}
	documents, _ := s.file.Documents() // judging the file reports an error
	var objects []*manifest.Object
	parsed := int32(-1)
	for i := range s.entries {
		other := &s.entries[i]
		if other.kind != e.kind {
			continue
		}
		if s.details[other] = new(details); other.isMade || int(other.document) >= len(documents) {
			continue
		}
		if parsed != other.document {
			objects, parsed = documents[other.document].SharedObjects(), other.document
		}
		if int(other.item) < len(objects) && objects[other.item].Content != nil && !s.isUncertain(documents[parsed].Number()) {
			s.details[other] = detailsOf(other.identity(), value{content: objects[other.item].Content})
		}
	}
	return s.details[e]
}

func detailsOf(id identity, content value) *details {
	d := new(details)
	for _, path := range partPaths[id.kind] {
		for _, part := range content.all(path) {
			if strings.HasSuffix(path, "*") {
				d.parts = append(d.parts, part.key)
			} else {
				d.parts = append(d.parts, fmt.Sprint(part.content))
			}
		}
	}
	// One with no parts at all is a stub for a controller to fill.
	d.known = len(d.parts) > 0
	switch template, isWorkload := podTemplates[id.kind]; {
	case isWorkload:
		for _, list := range containerLists {
			d.parts = append(d.parts, content.texts(join(template, "spec", list, "ports[].name"))...)
		}
		// Istio replaces a container whose image is auto.
		images := content.texts(join(template, "spec.containers[].image"))
		d.known = len(images) > 0 && !slices.Contains(images, "auto")
	case id.kind == service:
		d.known = d.known && !slices.Contains(content.texts("spec.type"), "ExternalName")
	case id.kind == secret || id.kind == configMap:
		for _, mark := range append(content.all("metadata.annotations.*"), content.all("metadata.labels.*")...) {
			d.known = d.known && !slices.ContainsFunc(fillers, func(filler string) bool { return strings.Contains(mark.key, filler) })
		}
	}
	d.known = d.known && !slices.ContainsFunc(d.parts, hasPlaceholder)
	slices.Sort(d.parts)
	for _, r := range rowsFrom[id.kind] {
		if r.waits {
			for _, holder := range content.all(r.at) {
				d.dependsOn = append(d.dependsOn, identity{r.to, cmp.Or(holder.text("namespace"), id.namespace), holder.text(r.name)})
			}
		}
	}
	return d
}

// mayHave reports whether the object has a part, or might.
func (e *entry) mayHave(part string) bool {
	d := e.load()
	_, found := slices.BinarySearch(d.parts, part)
	return found || !d.known
}
