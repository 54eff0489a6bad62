package reference

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// value is a part of an object's content, with the way to it.
type value struct {
	content any
	parent  *value
	// key is its key in a map. In a list it is empty, and index counts.
	key   string
	index int
}

// all returns the values at a path, in which [] after a key stands for each item of a list, and * for each key.
func (v value) all(path string) []value {
	if !mayHavePath(v.content, path) {
		return nil
	}
	return v.appendAll(nil, path)
}

// mayHavePath allocates nothing. Most paths that are asked for are absent.
func mayHavePath(content any, path string) bool {
	step, rest, _ := strings.Cut(path, ".")
	if step == "" || step == "*" {
		return true
	}
	fields, _ := content.(map[string]any)
	key, isList := strings.CutSuffix(step, "[]")
	child := fields[key]
	if !isList {
		return child != nil && mayHavePath(child, rest)
	}
	items, _ := child.([]any)
	return slices.ContainsFunc(items, func(item any) bool { return mayHavePath(item, rest) })
}

func (v value) appendAll(found []value, path string) []value {
	if path == "" {
		return append(found, v)
	}
	fields, _ := v.content.(map[string]any)
	step, rest, _ := strings.Cut(path, ".")
	if step == "*" {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			found = value{content: fields[key], parent: new(v), key: key}.appendAll(found, rest)
		}
		return found
	}
	key, isList := strings.CutSuffix(step, "[]")
	if fields[key] == nil {
		return found
	}
	child := value{content: fields[key], parent: new(v), key: key}
	if !isList {
		return child.appendAll(found, rest)
	}
	items, _ := child.content.([]any)
	for i, item := range items {
		found = value{content: item, parent: new(child), index: i}.appendAll(found, rest)
	}
	return found
}

func (v value) get(key string) any {
	fields, _ := v.content.(map[string]any)
	return fields[key]
}

func (v value) text(key string) string {
	text, _ := v.get(key).(string)
	return text
}

// texts returns the strings at a path that are not empty.
func (v value) texts(path string) (all []string) {
	for _, found := range v.all(path) {
		if text, _ := found.content.(string); text != "" {
			all = append(all, text)
		}
	}
	return all
}

// entries returns the strings of the map at a path.
func (v value) entries(path string) map[string]string {
	entries := map[string]string{}
	for _, found := range v.all(path) {
		fields, _ := found.content.(map[string]any)
		for key := range fields {
			entries[key] = found.text(key)
		}
	}
	return entries
}

// field is the path as the server writes it.
func (v value) field() string {
	switch {
	case v.parent == nil:
		return ""
	case v.key == "":
		return v.parent.field() + "[" + strconv.Itoa(v.index) + "]"
	}
	return join(v.parent.field(), v.key)
}

func join(paths ...string) string { return strings.Trim(strings.Join(paths, "."), ".") }

// hasPlaceholder reports whether another tool is yet to fill in a part of a text.
func hasPlaceholder(text string) bool { return strings.ContainsAny(text, "${<") }

// mayBecome reports whether a text with placeholders may turn into another.
func mayBecome(pattern, text string) bool {
	first, last := strings.IndexAny(pattern, "${<"), strings.LastIndexAny(pattern, "})>")
	return first >= 0 && strings.HasPrefix(text, pattern[:first]) && (last < first || strings.HasSuffix(text, pattern[last+1:]))
}
