package reference

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

// scope holds the objects that land together: a cluster's, or the loose ones of a folder.
type scope struct {
	sources []*source
	// hashes are those of the entries' names, sorted. byName and byID have the entries at the same indexes.
	// Those of one name are in the order of the input in byName, and sorted by identity in byID.
	hashes       []uint64
	byName, byID []*entry
	// byKindInNamespace lists the names of each kind and namespace, up to one more than maxNearNames.
	byKindInNamespace map[kindInNamespace][]plainName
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

// hasAlternatives reports whether the loose files are unlikely to be applied together.
func (s *scope) hasAlternatives() bool { return s.repeats > 1 }

// plainName is a name without its hash, and the first entry that has it.
type plainName struct {
	name  string
	first *entry
}

// equalRange returns the bounds of the items of a sorted list that compare as 0.
func equalRange[T any](sorted []T, compare func(T) int) (start, end int) {
	start = sort.Search(len(sorted), func(i int) bool { return compare(sorted[i]) >= 0 })
	rest := sorted[start:]
	if len(rest) == 0 || compare(rest[0]) != 0 {
		return start, start
	}
	return start, start + sort.Search(len(rest), func(i int) bool { return compare(rest[i]) > 0 })
}

func (e *entry) compare(id identity) int {
	return cmp.Or(strings.Compare(e.name, id.name), strings.Compare(e.namespace, id.namespace), strings.Compare(e.kind.Kind, id.kind.Kind), strings.Compare(e.kind.Group, id.kind.Group))
}

var nameSeed = maphash.MakeSeed()

// withName returns the part of byName or byID that has a name's hash.
func (s *scope) withName(entries []*entry, name string) []*entry {
	wanted := maphash.String(nameSeed, name)
	start, end := equalRange(s.hashes, func(hash uint64) int { return cmp.Compare(hash, wanted) })
	return entries[start:end]
}

// get returns the entries of exactly one identity.
func (s *scope) get(id identity) []*entry {
	named := s.withName(s.byID, id.name)
	start, end := equalRange(named, func(e *entry) int { return e.compare(id) })
	return named[start:end:end]
}

// maxNamed is how many entries of one name are searched one by one.
const maxNamed = 256

// named returns the first few entries of a kind and name, in any namespace.
func (s *scope) named(k kind, name string) []*entry {
	named := s.withName(s.byName, name)
	return slices.DeleteFunc(slices.Clone(named[:min(len(named), maxNamed)]), func(e *entry) bool { return e.kind != k || e.name != name })
}

// sortNames fills hashes, byName and byID.
func (s *scope) sortNames(all []*entry) {
	type key struct {
		hash  uint64
		index int
	}
	keys := make([]key, len(all))
	for i, e := range all {
		keys[i] = key{maphash.String(nameSeed, e.name), i}
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(a.hash, b.hash), a.index-b.index) })
	s.hashes, s.byName = make([]uint64, len(all)), make([]*entry, len(all))
	for i, k := range keys {
		s.hashes[i], s.byName[i] = k.hash, all[k.index]
	}
	s.byID = slices.Clone(s.byName)
	for start, end := 0, 1; end <= len(all); end++ {
		if end == len(all) || s.hashes[end] != s.hashes[start] {
			slices.SortStableFunc(s.byID[start:end], func(a, b *entry) int { return a.compare(b.identity()) })
			start = end
		}
	}
}

// build indexes the sources.
func (s *scope) build() *scope {
	s.byKindInNamespace, s.patterns, s.pods, s.byNodePort = map[kindInNamespace][]plainName{}, map[kind][]*entry{}, map[string]*pods{}, map[int64][]*entry{}
	s.unrendered = sync.OnceValue(s.findUnrendered)
	var all []*entry
	for _, from := range s.sources {
		if from.app != nil && from.app.Status != report.Rendered {
			s.unfinished = append(s.unfinished, from.app)
		}
		for i := range from.entries {
			all = append(all, &from.entries[i])
		}
	}
	s.sortNames(all)
	for _, e := range all {
		if first := s.get(e.identity())[0]; first == e {
			if names := s.byKindInNamespace[*e.kindInNamespace]; len(names) <= maxNearNames {
				s.byKindInNamespace[*e.kindInNamespace] = append(names, plainName{withoutHash(e), e})
			}
			if hasPlaceholder(e.name) {
				s.patterns[e.kind] = append(s.patterns[e.kind], e)
			}
		} else if e.source.app == nil && first.source.app == nil && first.source != e.source && !first.isMade && !e.isMade {
			s.repeats++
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
	return s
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
			found = append(found, same...)
		}
	}
	return found
}
