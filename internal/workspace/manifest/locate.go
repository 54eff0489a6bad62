package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// Locate finds a field by a path as the server writes it: spec.ports[0].name, labels[a.b/c],
// labels.a.b/c, or .spec.ports[port=80,protocol="TCP"]. It points at the key, or in a list at the
// item. For a field that is not there it gives the nearest parent; for "" and "<nil>", the object.
// It is safe for concurrent use, and unaffected by changes to Content.
func (o *Object) Locate(field string) Position {
	if field == "<nil>" {
		field = ""
	}
	s := o.source
	if s == nil {
		return Position{Line: max(o.Line, 1), Column: 1, Width: 1}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	root := o.node()
	if root == nil {
		return s.start()
	}
	found := s.index.find(entry{root, root}, field)
	p := s.at(found.label)
	p.Found = found.rest == ""
	if value := resolveAlias(found.value); p.Found && isPlain(value) && !s.secret && !quotesSecret(value.Value) {
		p.Bare = value.Value
	}
	return p
}

// node is where the object is written, or nil if that is not known.
func (o *Object) node() *yaml.Node {
	node := o.source.tree()
	for _, i := range o.itemPath {
		items := resolveAlias(o.source.index.fieldsOf(node)["items"].value)
		if items == nil || i >= len(items.Content) {
			return nil
		}
		node = items.Content[i]
	}
	return node
}

// match is how far a path leads, and what is left of it.
type match struct {
	entry
	rest string
}

// find tries each way to read the path, since a key may itself hold dots and brackets, and keeps the one that gets furthest.
func (x *index) find(from entry, path string) match {
	best := match{from, path}
	node := resolveAlias(from.value)
	if path == "" {
		return best
	}
	if node.Kind == yaml.SequenceNode {
		if item, rest := x.selectItem(node, path); item != nil {
			return x.find(entry{item, item}, rest)
		}
		return best
	}
	fields := x.fieldsOf(node)
	try := func(key, rest string) {
		if child, ok := fields[key]; ok && best.rest != "" && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			if m := x.find(child, rest); len(m.rest) < len(best.rest) {
				best = m
			}
		}
	}
	for end := 1; end <= len(path) && best.rest != "" && len(fields) > 0; end++ {
		if end < len(path) && path[end] != '.' && path[end] != '[' {
			continue
		}
		step, rest := path[:end], path[end:]
		if step[0] == '.' {
			try(step[1:], rest)
		} else if step[0] == '[' && step[end-1] == ']' {
			key := step[1 : end-1]
			try(key, rest)
			if unquoted, err := strconv.Unquote(key); err == nil {
				try(unquoted, rest)
			}
		}
		try(step, rest)
	}
	return best
}

var (
	itemNumber   = regexp.MustCompile(`^(?:\[(\d+)\]|\.(\d+)\b)`)
	selectorTerm = regexp.MustCompile(`^[\[,]([^=\],]*)=("(?:[^"\\]|\\.)*"|[^,\]]*)`)
)

type term struct{ field, value string }

// selectItem reads one step into a list: [2], .2, [name="a",port=80] or [="a"].
func (x *index) selectItem(list *yaml.Node, path string) (item *yaml.Node, rest string) {
	if m := itemNumber.FindStringSubmatch(path); m != nil {
		if i, err := strconv.Atoi(m[1] + m[2]); err == nil && i < len(list.Content) {
			return list.Content[i], path[len(m[0]):]
		}
		return nil, ""
	}
	var terms []term
	for m := selectorTerm.FindStringSubmatch(path); m != nil; m = selectorTerm.FindStringSubmatch(path) {
		value, err := strconv.Unquote(m[2])
		if err != nil {
			value = m[2]
		}
		terms, path = append(terms, term{m[1], value}), path[len(m[0]):]
	}
	rest, closed := strings.CutPrefix(path, "]")
	if !closed {
		return nil, ""
	}
	return x.bestItem(list, terms), rest
}

// bestItem lets an item lack some fields, because the server also names those that it defaulted.
func (x *index) bestItem(list *yaml.Node, terms []term) *yaml.Node {
	// The rarest value goes first: most ports are TCP, and few have one number.
	candidates := make([][]*yaml.Node, len(terms))
	for i, t := range terms {
		candidates[i] = x.itemsWith(list, t.field, t.value)
	}
	slices.SortStableFunc(candidates, func(a, b []*yaml.Node) int { return len(a) - len(b) })
	for _, items := range candidates {
		var best *yaml.Node
		most := 0
		for _, item := range items {
			if n := x.termsMet(item, terms); n == len(terms) {
				return item
			} else if n > most {
				best, most = item, n
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}

// termsMet is 0 if the item contradicts any term.
func (x *index) termsMet(item *yaml.Node, terms []term) int {
	met := 0
	for _, t := range terms {
		if scalar := x.scalarOf(item, t.field); scalar != nil {
			if scalar.Value != t.value {
				return 0
			}
			met++
		}
	}
	return met
}
