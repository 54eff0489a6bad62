package reference

import (
	"sync"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

// scope holds the objects that land together: a cluster's, or the loose ones of a folder.
type scope struct {
	sources []*source
	byName  map[string][]*entry
	// byID holds only the entries whose name more than fewNames have.
	byID map[identity][]*entry
	// byPlace lists the names of each kind and namespace.
	byPlace map[identity][]plainName
	// patterns are the entries whose names hold a placeholder, by kind.
	patterns   map[kind][]*entry
	pods       map[string]*pods
	byNodePort map[int64][]*entry
	// unfinished are the apps that were not rendered in full.
	unfinished []*app.App
	// repeats counts the objects that two loose files both have.
	repeats int
	// previous is the same scope in the previous version, or nil.
	previous *scope

	// These are worked out on first use.
	unrendered func() []unrendered
	nearNames  sync.Map
}

// plainName is a name without its hash, and the first entry that has it.
type plainName struct {
	name  string
	first *entry
}

// fewNames is how many entries of one name are searched one by one.
const fewNames = 32

func newScope() *scope {
	s := &scope{
		byName: map[string][]*entry{}, byID: map[identity][]*entry{}, byPlace: map[identity][]plainName{}, patterns: map[kind][]*entry{},
		pods: map[string]*pods{}, byNodePort: map[int64][]*entry{},
	}
	s.unrendered = sync.OnceValue(s.findUnrendered)
	return s
}

// hasAlternatives reports whether the loose files are unlikely to be applied together.
func (s *scope) hasAlternatives() bool { return s.repeats > 1 }

// get returns the entries of exactly one identity.
func (s *scope) get(id identity) []*entry {
	named := s.byName[id.name]
	if len(named) > fewNames {
		return s.byID[id]
	}
	return filter(named, func(e *entry) bool { return e.identity == id })
}

// named returns the first few entries of a kind and name, in any namespace.
func (s *scope) named(k kind, name string) []*entry {
	named := s.byName[name]
	return filter(named[:min(len(named), 8*fewNames)], func(e *entry) bool { return e.kind == k })
}

func filter(entries []*entry, keep func(*entry) bool) (kept []*entry) {
	for _, e := range entries {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (s *scope) addName(e *entry) {
	named := append(s.byName[e.name], e)
	if s.byName[e.name] = named; len(named) <= fewNames {
		return
	} else if len(named) > fewNames+1 {
		named = named[len(named)-1:]
	}
	for _, e := range named {
		s.byID[e.identity] = append(s.byID[e.identity], e)
	}
}

func (s *scope) addSource(from *source) {
	s.sources = append(s.sources, from)
	if from.app != nil && from.app.Status != report.Rendered {
		s.unfinished = append(s.unfinished, from.app)
	}
	for _, e := range from.entries {
		same := s.get(e.identity)
		s.addName(e)
		if place := (identity{kind: e.kind, namespace: e.namespace}); len(same) == 0 {
			s.byPlace[place] = append(s.byPlace[place], plainName{withoutHash(e), e})
		} else if first := same[0]; from.app == nil && first.source.app == nil && first.source != from && !first.isMade && !e.isMade {
			s.repeats++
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
		if same := s.get(id); len(found) == 0 {
			found = same
		} else if len(same) > 0 {
			found = append(found[:len(found):len(found)], same...)
		}
	}
	return found
}
