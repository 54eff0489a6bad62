package manifest

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/report"
)

// Node is a value in a YAML or JSON document, with its position. Aliases and merge keys
// are followed. The zero Node stands for a value that is not there, and every method
// accepts it, so calls can be chained. Nodes are safe for concurrent use.
type Node struct {
	source *source
	entry
	parent *Node
	// key is the node's key in its parent, or its index.
	key string

	// position stands in for source, at a position that is not in YAML.
	position            *report.Position
	related             report.Related
	secret, isWholeFile bool
}

// Nodes parses a file for positions, whatever it holds. Documents that do not parse are left out.
func (f *File) Nodes() []Node {
	raw, err := f.read(MaxFileBytes)
	if err != nil {
		return nil
	}
	return nodesOf(f, DecodeText(raw), nil)
}

func nodesOf(file *File, text []byte, outer *Node) (nodes []Node) {
	for _, document := range split(file, text) {
		s := newSource(document)
		if root := s.root(); root.Exists() {
			s.outer, s.secret = outer, isSecretKind(root.Get("kind").Text()) || root.Get("sops").Exists()
			nodes = append(nodes, root)
		}
	}
	return nodes
}

func (s *source) root() Node { return Node{source: s, entry: entry{s.tree(), s.tree()}} }

// Exists reports whether the value is there.
func (n Node) Exists() bool { return n.label != nil || n.position != nil }

func (n Node) is(kind yaml.Kind) bool { return n.value != nil && resolveAlias(n.value).Kind == kind }

// IsMap reports whether the value is a map.
func (n Node) IsMap() bool { return n.is(yaml.MappingNode) }

// IsList reports whether the value is a list.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

// IsScalar reports whether the value is a string, number, boolean or null.
func (n Node) IsScalar() bool { return n.is(yaml.ScalarNode) }

// Text is a scalar's text, and empty for any other value.
func (n Node) Text() string {
	if !n.IsScalar() {
		return ""
	}
	return resolveAlias(n.value).Value
}

// Unquoted is Text, if the scalar is written without quotes and cannot be a secret.
func (n Node) Unquoted() string {
	if !n.IsScalar() || !isPlain(resolveAlias(n.value)) || n.source.secret || QuotesSecret(n.Text()) {
		return ""
	}
	return n.Text()
}

// IsQuoted reports whether the value is a scalar in quotes.
func (n Node) IsQuoted() bool {
	return n.IsScalar() && resolveAlias(n.value).Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

// HasAnchor reports whether the value is given a name for aliases to use.
func (n Node) HasAnchor() bool { return n.value != nil && n.value.Anchor != "" }

// Key is the node's key in its map, or its index in its list.
func (n Node) Key() string { return n.key }

func (n Node) child(key string, e entry) Node {
	return Node{source: n.source, entry: e, parent: &n, key: key}
}

func (n Node) fields() map[string]entry {
	if !n.IsMap() {
		return nil
	}
	n.source.mutex.Lock()
	defer n.source.mutex.Unlock()
	return n.source.index.fieldsOf(n.value)
}

// Get follows keys through maps.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		e, ok := n.fields()[key]
		if !ok {
			return Node{}
		}
		n = n.child(key, e)
	}
	return n
}

// Nearest is like Get, but gives the last node on the way that exists.
func (n Node) Nearest(keys ...string) Node {
	for _, key := range keys {
		child := n.Get(key)
		if !child.Exists() {
			break
		}
		n = child
	}
	return n
}

// Fields returns a map's entries, in the order in which they are written.
func (n Node) Fields() (children []Node) {
	fields := n.fields()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		children = append(children, n.child(key, fields[key]))
	}
	slices.SortStableFunc(children, func(a, b Node) int { return a.label.Line - b.label.Line })
	return children
}

// Item returns one item of a list.
func (n Node) Item(i int) Node {
	if !n.IsList() || i < 0 || i >= len(resolveAlias(n.value).Content) {
		return Node{}
	}
	item := resolveAlias(n.value).Content[i]
	return n.child(strconv.Itoa(i), entry{item, item})
}

// Items returns a list's items.
func (n Node) Items() (items []Node) {
	for item := n.Item(0); item.Exists(); item = n.Item(len(items)) {
		items = append(items, item)
	}
	return items
}

// ItemWith returns a list's first item whose field has a value; with no field, that is the value.
func (n Node) ItemWith(field, value string) Node {
	if found := n.itemsWith(field, value); len(found) > 0 {
		return n.Item(found[0])
	}
	return Node{}
}

func (n Node) itemsWith(field, value string) []int {
	if !n.IsList() {
		return nil
	}
	n.source.mutex.Lock()
	defer n.source.mutex.Unlock()
	return n.source.index.itemsWith(resolveAlias(n.value), field, value)
}

// All yields the node and all beneath it, parents first. It does not enter an
// alias, so its work is bounded by the length of the text.
func (n Node) All() iter.Seq[Node] {
	return func(yield func(Node) bool) { n.walk(yield, map[*yaml.Node]bool{}) }
}

func (n Node) walk(yield func(Node) bool, seen map[*yaml.Node]bool) bool {
	if n.value == nil || seen[n.value] {
		return true
	}
	seen[n.value] = true
	if !yield(n) {
		return false
	}
	return n.value.Kind == yaml.AliasNode ||
		!slices.ContainsFunc(append(n.Fields(), n.Items()...), func(child Node) bool { return !child.walk(yield, seen) })
}

// Path returns the nodes from the top of the document down to this one.
func (n Node) Path() []Node {
	if n.parent == nil {
		return []Node{n}
	}
	return append(n.parent.Path(), n)
}

// Field is the node's path as the server writes it, such as spec.ports[0].name.
func (n Node) Field() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.IsList():
		return n.parent.Field() + "[" + n.key + "]"
	}
	return strings.TrimPrefix(n.parent.Field()+"."+n.key, ".")
}

// Value returns the same node, with the position of its value instead of its key.
func (n Node) Value() Node {
	if n.value != nil {
		n.label = n.value
	}
	return n
}

// Embedded parses the YAML that a string holds, such as an inline patch.
func (n Node) Embedded() []Node {
	if !n.IsScalar() {
		return nil
	}
	return nodesOf(nil, []byte(n.Text()), &n)
}

// WithValueOf returns a node that has this one's position, and another's value from the same document.
func (n Node) WithValueOf(other Node) Node {
	n.value = other.value
	return n
}

// mergeKeys are those by which patches most often match a list's items.
var mergeKeys = []string{"mountPath", "containerPort", "name", "port", "type"}

// SameItem finds, in this list, the item of another list that was made from it. A merge may have moved it.
func (n Node) SameItem(wanted Node) Node {
	index, _ := strconv.Atoi(wanted.key)
	for _, key := range mergeKeys {
		identity := wanted.Get(key).Text()
		if identity == "" {
			continue
		}
		if n.Item(index).Get(key).Text() == identity {
			break
		}
		if item := n.ItemWith(key, identity); item.Exists() {
			return item
		}
		if key != "name" {
			break
		}
		// The name may have been changed to follow the object that it refers to, or by a variable.
		for _, item := range n.Items() {
			if name := item.Get(key).Text(); strings.Contains(identity, name) || strings.Contains(name, "${") {
				return item
			}
		}
		return Node{}
	}
	return n.Item(index)
}
