package helm

import (
	"maps"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common"
)

// A path leads to a value: it is a list of maps' keys and lists' indexes.

func below(path []string, keys ...string) []string { return slices.Concat(path, keys) }

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func asMap(value any) (map[string]any, bool) {
	if values, ok := value.(common.Values); ok {
		return values, true
	}
	entries, ok := value.(map[string]any)
	return entries, ok
}

func valueAt(value any, path []string) (_ any, found bool) {
	for _, key := range path {
		if entries, ok := asMap(value); ok {
			if value, found = entries[key]; !found {
				return nil, false
			}
			continue
		}
		items, _ := value.([]any)
		i, err := strconv.Atoi(key)
		if err != nil || i < 0 || i >= len(items) {
			return nil, false
		}
		value = items[i]
	}
	return value, true
}

// maxValueDepth ends a walk through values, which a template can make hold themselves.
const maxValueDepth = 24

// walkValues visits all that is beneath a value, parents first and in the order of the keys.
func walkValues(value any, path []string, visit func(path []string, value any)) {
	budget := 500_000
	var walk func(any, []string)
	enter := func(path []string, value any) {
		if budget--; budget > 0 && len(path) < maxValueDepth {
			visit(path, value)
			walk(value, path)
		}
	}
	walk = func(value any, path []string) {
		entries, _ := asMap(value)
		for _, key := range sortedKeys(entries) {
			enter(below(path, key), entries[key])
		}
		items, _ := value.([]any)
		for i, item := range items {
			enter(below(path, strconv.Itoa(i)), item)
		}
	}
	walk(value, path)
}

// removed, as the replacement of a value, takes it out.
type removed struct{}

// renamed, as the replacement of a map's entry, gives it another key. The map does not become empty.
type renamed struct{}

// replaced returns a value with another at a path. It copies only the maps and lists on the way there.
func replaced(value any, path []string, replacement any) any {
	if len(path) == 0 {
		return replacement
	}
	child, found := valueAt(value, path[:1])
	if !found {
		return value
	}
	changed := replaced(child, path[1:], replacement)
	_, rename := changed.(renamed)
	_, remove := changed.(removed)
	if entries, ok := asMap(value); ok {
		entries = maps.Clone(entries)
		if entries[path[0]] = changed; remove || rename {
			delete(entries, path[0])
		}
		if rename {
			entries[path[0]+"x"] = child
		}
		return entries
	}
	items := slices.Clone(value.([]any))
	i, _ := strconv.Atoi(path[0])
	if items[i] = changed; remove || rename {
		return slices.Delete(items, i, i+1)
	}
	return items
}

// without returns values with some paths taken out.
func without(values map[string]any, paths ...[]string) map[string]any {
	for _, path := range paths {
		values, _ = asMap(replaced(values, path, removed{}))
	}
	return values
}
