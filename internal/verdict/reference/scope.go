package reference

import (
	"sync"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

// scope holds the objects that land together: a cluster's, or the loose ones of a folder.
type scope struct {
	sources []*source
	byID    map[identity][]*entry
	// byPlace lists the first entry of each name, by kind and namespace.
	byPlace map[identity][]*entry
	// patterns are the entries whose names hold a placeholder, by kind.
	patterns   map[kind][]*entry
	pods       map[string]*pods
	byNodePort map[int64][]*entry
	// unfinished are the apps that were not rendered in full.
	unfinished []*app.App
	// hasAlternatives is set if two loose files have the same object, and so are not applied together.
	hasAlternatives bool
	// previous is the same scope in the previous version, or nil.
	previous *scope

	// These are worked out on first use.
	byName     func() map[identity][]*entry
	unrendered func() []unrendered
	nearNames  sync.Map
}

func newScope() *scope {
	s := &scope{
		byID: map[identity][]*entry{}, byPlace: map[identity][]*entry{}, patterns: map[kind][]*entry{},
		pods: map[string]*pods{}, byNodePort: map[int64][]*entry{},
	}
	s.unrendered = sync.OnceValue(s.findUnrendered)
	s.byName = sync.OnceValue(func() map[identity][]*entry {
		byName := map[identity][]*entry{}
		for _, from := range s.sources {
			for _, e := range from.entries {
				// A few are enough to tell that it is elsewhere, and the bound keeps lookups quick.
				if key := (identity{kind: e.kind, name: e.name}); len(byName[key]) < 8 {
					byName[key] = append(byName[key], e)
				}
			}
		}
		return byName
	})
	return s
}

func (s *scope) addSource(from *source) {
	s.sources = append(s.sources, from)
	if from.app != nil && from.app.Status != report.Rendered {
		s.unfinished = append(s.unfinished, from.app)
	}
	for _, e := range from.entries {
		same := s.byID[e.identity]
		s.byID[e.identity] = append(same, e)
		if place := (identity{kind: e.kind, namespace: e.namespace}); len(same) == 0 {
			s.byPlace[place] = append(s.byPlace[place], e)
		} else if first := same[0]; from.app == nil && first.source.app == nil && first.source != from && !first.isMade && !e.isMade {
			s.hasAlternatives = true
		}
		if hasPlaceholder(e.name) && len(same) == 0 {
			s.patterns[e.kind] = append(s.patterns[e.kind], e)
		}
		if len(e.labels) > 0 {
			if s.pods[e.namespace] == nil {
				s.pods[e.namespace] = &pods{byLabel: map[label][]*entry{}}
			}
			s.pods[e.namespace].add(e)
		}
		for _, port := range e.nodePorts {
			s.byNodePort[port] = append(s.byNodePort[port], e)
		}
	}
}

// namespacesFor lists the namespaces of the entries that a reference into one may mean.
func (x *Index) namespacesFor(namespace string) [2]string {
	if namespace == "" {
		return [2]string{"", x.Namespace}
	}
	return [2]string{namespace, ""}
}

// find returns the entries that a reference may mean.
func (x *Index) find(s *scope, id identity) (found []*entry) {
	for _, id.namespace = range x.namespacesFor(id.namespace) {
		if same := s.byID[id]; len(found) == 0 {
			found = same
		} else if len(same) > 0 {
			found = append(found[:len(found):len(found)], same...)
		}
	}
	return found
}

// named returns some of the entries of a kind and name, in any namespace.
func (s *scope) named(k kind, name string) []*entry { return s.byName()[identity{kind: k, name: name}] }
