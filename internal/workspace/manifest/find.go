package manifest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// Node is the object as it is written. Changes to Content do not affect it.
func (o *Object) Node() Node {
	if o.source == nil {
		return Node{}
	}
	node := o.source.root()
	for _, i := range o.itemPath {
		node = node.Get("items").Item(i)
	}
	return node
}

// Find looks up a field by a path as the server writes it: spec.ports[0].name, labels[a.b/c],
// labels.a.b/c, or .spec.ports[port=80,protocol="TCP"]. For a field that is not there it
// gives the nearest parent; for "" and "<nil>", the object.
func (o *Object) Find(field string) (node Node, found bool) {
	if field == "<nil>" {
		field = ""
	}
	node, rest := o.Node().find(field)
	return node, rest == "" && node.Exists()
}

// Locate is the position of what Find gives.
func (o *Object) Locate(field string) report.Position {
	node, _ := o.Find(field)
	return o.PositionOf(node, "")
}

// PositionOf is the position of one of the object's nodes, for a finding with a message.
// Its File is set only if the object was rendered.
func (o *Object) PositionOf(node Node, message string) report.Position {
	switch {
	case o.source == nil:
		return report.Position{Line: max(o.Line, 1), Column: 1, Width: 1}
	case !o.File.IsRendered():
		return o.source.at(node.label)
	case node.source == nil:
		node = o.source.root()
	}
	return node.Written(message).Position()
}

// Position is the file and line where the object was written.
func (o *Object) Position() report.Position {
	if o.File.IsRendered() {
		return o.Locate("")
	}
	return report.Position{File: o.File.Path, Line: o.Line}
}

// find tries each way to read the path, since a key may itself hold dots and brackets.
// It returns the node that is furthest along, and what is left of the path there.
func (n Node) find(path string) (best Node, left string) {
	best, left = n, path
	if path == "" {
		return best, left
	}
	if n.IsList() {
		if item, rest := n.selectItem(path); item.Exists() {
			return item.find(rest)
		}
		return best, left
	}
	fields := n.fields()
	try := func(key, rest string) {
		if e, ok := fields[key]; ok && left != "" && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			if node, rest := n.child(key, e).find(rest); len(rest) < len(left) {
				best, left = node, rest
			}
		}
	}
	for end := 1; end <= len(path) && left != "" && len(fields) > 0; end++ {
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
	return best, left
}

var (
	itemNumber   = lazyregexp.New(`^(?:\[(\d+)\]|\.(\d+)\b)`)
	selectorTerm = lazyregexp.New(`^[\[,]([^=\],]*)=("(?:[^"\\]|\\.)*"|[^,\]]*)`)
)

type term struct{ field, value string }

// selectItem reads one step into a list: [2], .2, [name="a",port=80] or [="a"].
func (n Node) selectItem(path string) (item Node, rest string) {
	if m := itemNumber().FindStringSubmatch(path); m != nil {
		i, _ := strconv.Atoi(m[1] + m[2]) // a number that is too large gives one past any list
		return n.Item(i), path[len(m[0]):]
	}
	var terms []term
	for m := selectorTerm().FindStringSubmatch(path); m != nil; m = selectorTerm().FindStringSubmatch(path) {
		value, err := strconv.Unquote(m[2])
		if err != nil {
			value = m[2]
		}
		terms, path = append(terms, term{m[1], value}), path[len(m[0]):]
	}
	rest, closed := strings.CutPrefix(path, "]")
	if !closed {
		return Node{}, ""
	}
	return n.bestItem(terms), rest
}

// bestItem lets an item lack some fields, because the server also names those that it defaulted.
func (n Node) bestItem(terms []term) (best Node) {
	// The rarest value goes first: most ports are TCP, and few have one number.
	candidates := make([][]int, len(terms))
	for i, t := range terms {
		candidates[i] = n.itemsWith(t.field, t.value)
	}
	slices.SortStableFunc(candidates, func(a, b []int) int { return len(a) - len(b) })
	for _, indexes := range candidates {
		most := 0
		for _, i := range indexes {
			if met := n.Item(i).termsMet(terms); met == len(terms) {
				return n.Item(i)
			} else if met > most {
				best, most = n.Item(i), met
			}
		}
		if best.Exists() {
			break
		}
	}
	return best
}

// termsMet is 0 if the item contradicts any term.
func (n Node) termsMet(terms []term) (met int) {
	for _, t := range terms {
		scalar := n
		if t.field != "" {
			scalar = n.Get(t.field)
		}
		if scalar.IsScalar() && scalar.Text() != t.value {
			return 0
		} else if scalar.IsScalar() {
			met++
		}
	}
	return met
}
