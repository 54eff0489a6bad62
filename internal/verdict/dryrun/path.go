package dryrun

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// step is one level of a path into an object: a key, or an index in a list.
type step struct {
	key    string
	index  int
	inList bool
}

func (s step) compare(other step) int {
	return cmp.Or(cmp.Compare(s.index, other.index), cmp.Compare(s.key, other.key))
}

// children yields the values in a map or list, in order.
func children(parent any) iter.Seq2[step, any] {
	return func(yield func(step, any) bool) {
		switch parent := parent.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(parent)) {
				if !yield(step{key: key}, parent[key]) {
					return
				}
			}
		case []any:
			for i, item := range parent {
				if !yield(step{index: i, inList: true}, item) {
					return
				}
			}
		}
	}
}

// valueAt is nil if there is nothing at the path.
func valueAt(value any, path []step) any {
	for _, next := range path {
		if items, _ := value.([]any); next.inList && next.index < len(items) {
			value = items[next.index]
		} else if fields, ok := value.(map[string]any); ok && !next.inList {
			value = fields[next.key]
		} else {
			return nil
		}
	}
	return value
}

// setAt does nothing if the path's parent does not exist. A nil value removes a key.
func setAt(root any, path []step, value any) {
	last := path[len(path)-1]
	switch parent := valueAt(root, path[:len(path)-1]).(type) {
	case map[string]any:
		if parent[last.key] = value; value == nil {
			delete(parent, last.key)
		}
	case []any:
		if last.inList && last.index < len(parent) {
			parent[last.index] = value
		}
	}
}

// join writes a path as the server's decoder does.
func join(path []step) string {
	var text strings.Builder
	for i, step := range path {
		switch {
		case step.inList:
			text.WriteString("[" + strconv.Itoa(step.index) + "]")
		case i > 0:
			text.WriteString("." + step.key)
		default:
			text.WriteString(step.key)
		}
	}
	return text.String()
}

// splitParent reads the path of a field, which need not be there any more, as
// its parent's path, its parent and its name. Keys may hold dots, so only the
// content can tell where one ends.
func splitParent(content any, path string) (parent []step, fields map[string]any, name string) {
	for {
		next, child, rest, ok := descend(content, path)
		if !ok {
			fields, _ = content.(map[string]any)
			return parent, fields, path
		}
		parent, content, path = append(parent, next), child, strings.TrimPrefix(rest, ".")
	}
}

func descend(content any, path string) (next step, child any, rest string, ok bool) {
	switch content := content.(type) {
	case []any:
		digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if i, err := strconv.Atoi(digits); err == nil && i >= 0 && i < len(content) {
			return step{index: i, inList: true}, content[i], rest, true
		}
	case map[string]any:
		if _, isLast := content[path]; isLast {
			break
		}
		for end := len(path) - 1; end > 0; end-- {
			if path[end] != '.' && path[end] != '[' {
				continue
			}
			if child, ok := content[path[:end]]; ok {
				return step{key: path[:end]}, child, path[end:], true
			}
		}
	}
	return step{}, nil, "", false
}

// objectWithOnly returns an object that holds nothing but value, at path.
func objectWithOnly(path []step, value any) map[string]any {
	for i := len(path) - 1; i > 0; i-- {
		if path[i].inList {
			value = []any{value}
		} else {
			value = map[string]any{path[i].key: value}
		}
	}
	return map[string]any{path[0].key: value}
}

// dotted writes a field's path in one form, as the server has several: both
// data[key] and data.key become data.key.
func dotted(field string) string {
	return strings.TrimPrefix(brackets.Replace(field), ".")
}

var brackets = strings.NewReplacer("[", ".", "]", "")

// Within says whether field is parent, or lies beneath it. In parent, * stands
// for any one index or key.
func Within(field, parent string) bool {
	fields, parents := strings.Split(dotted(field), "."), strings.Split(dotted(parent), ".")
	matches := func(name, pattern string) bool { return pattern == "*" || pattern == name }
	return len(fields) >= len(parents) && slices.EqualFunc(fields[:len(parents)], parents, matches)
}
