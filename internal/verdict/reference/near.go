package reference

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxNearNames bounds the names of one kind and namespace among which a near one is looked for.
const maxNearNames = 20_000

// nearName returns an entry that counts, and whose name a reference is likely to have meant. It may be nil.
func (c *checker) nearName(id identity, counts func(*entry) bool) *entry {
	scopes := []*scope{c.scope}
	if c.app == nil {
		scopes = append(scopes, c.loose)
	}
	for _, s := range scopes {
		for _, namespace := range c.namespacesFor(id.namespace) {
			for _, first := range s.near(identity{id.kind, namespace, id.name}) {
				same := s.get(first.identity())
				if i := slices.IndexFunc(same, counts); i >= 0 {
					return same[i]
				}
			}
		}
	}
	if c.app == nil || c.object.Template != "" || len(c.entries) > maxNearNames {
		return nil
	}
	// Kustomize adds its prefix and suffix to a name, and not to a reference that misspells it.
	for i := range c.entries {
		if e := &c.entries[i]; e.kind == id.kind && (e.namespace == id.namespace || e.namespace == "") && isRenamedTypo(id.name, withoutHash(e), c.id.name) && counts(e) {
			return e
		}
	}
	return nil
}

func (s *scope) near(id identity) (near []*entry) {
	all := s.byKindInNamespace[kindInNamespace{id.kind, id.namespace}]
	if len(all) == 0 || len(all) > maxNearNames {
		return nil
	}
	if known, ok := s.nearNames.Load(id); ok {
		return known.([]*entry)
	}
	for _, plain := range all {
		if plain.name == id.name || isTypo(id.name, plain.name) {
			near = append(near, plain.first)
		}
	}
	s.nearNames.Store(id, near)
	return near
}

// withoutHash is an entry's name before kustomize's generator added to it.
func withoutHash(e *entry) string {
	const hashLength, hashLetters = 10, "2456789bcdfghkmt"
	if dash := len(e.name) - hashLength - 1; dash >= 0 && e.name[dash] == '-' && e.source.app != nil && (e.kind == configMap || e.kind == secret) &&
		strings.Trim(e.name[dash+1:], hashLetters) == "" {
		return e.name[:dash]
	}
	return e.name
}

// isRenamedTypo reports whether a name is a typo of another, once that has lost a prefix and suffix that the referrer has too.
func isRenamedTypo(typed, name, referrer string) bool {
	words, own, count := strings.Split(name, "-"), strings.Split(referrer, "-"), strings.Count(typed, "-")+1
	if len(words) <= count || len(words)-count >= len(own) {
		return false
	}
	for i := 0; i+count <= len(words); i++ {
		prefix, suffix := words[:i], words[i+count:]
		if slices.Equal(prefix, own[:i]) && slices.Equal(suffix, own[len(own)-len(suffix):]) && isTypo(typed, strings.Join(words[i:i+count], "-")) {
			return true
		}
	}
	return false
}

const separators = "-._:/"

// isTypo reports whether one name is likely to be a typo of another. It is much stricter than
// package spelling, which picks a hint for a name that is known to be wrong: many names differ a little by design.
func isTypo(typed, name string) bool {
	if typed == name || max(len(typed)-len(name), len(name)-len(typed)) > 2 {
		return false
	}
	// With two edits at most, and one of them only past the start of a word, one end is the same.
	if typed == "" || name == "" || typed[0]|' ' != name[0]|' ' && typed[len(typed)-1]|' ' != name[len(name)-1]|' ' {
		return false
	}
	a, b := strings.ToLower(typed), strings.ToLower(name)
	if len(a) > len(b) {
		a, b = b, a
	}
	start, end := 0, 0
	for start < len(a) && a[start] == b[start] {
		start++
	}
	for end < len(a)-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	x, y := a[start:len(a)-end], b[start:len(b)-end]
	isSwap := len(x) == 2 && len(y) == 2 && x[0] == y[1] && x[1] == y[0]
	switch {
	case strings.Trim(x+y, separators) == "":
		return true
	case isSwap && strings.Trim(x, "0123456789") != "":
		return len(a) > 2
	case strings.ContainsAny(x+y, "0123456789"+separators): // db-1 and db-2, db and db-r
		return false
	}
	// The rest depends on the word in which they differ.
	from := strings.LastIndexAny(b[:start], separators) + 1
	word, _, _ := strings.Cut(strings.Map(func(r rune) rune {
		if strings.ContainsRune(separators, r) {
			return '-'
		}
		return r
	}, b[from:]), "-")
	switch {
	case len(y) > 1:
		return len(word) >= 8 && start-from >= 3 && levenshtein.ComputeDistance(x, y) <= 2
	case x == "":
		return len(word) >= 3 && word != "https" && word != "grpcs" && word != "mtls"
	}
	isSeries := start == from+len(word)-1 && max(x[0], y[0]) <= 'c' // servicea and serviceb
	return len(word) >= 4 && !isSeries
}
