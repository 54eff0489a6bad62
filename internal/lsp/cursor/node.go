package cursor

import (
	"slices"
	"strconv"
	"strings"
)

// Node is a document, a field or a list item, together with its value. Its methods accept nil.
type Node struct {
	Parent *Node
	// Key is empty for a document and for a list item.
	Key     string
	KeySpan Span
	// Bare marks a key that has no colon yet.
	Bare   bool
	IsItem bool
	// Value is a scalar's text, without quotes. That of a block scalar keeps its indentation.
	Value     string
	ValueSpan Span
	// Children are the fields of a mapping, or the items of a list.
	Children []*Node
}

// Get follows keys downwards. It returns nil if one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			break
		}
		i := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Key == key && !child.IsItem && !child.Bare })
		if i < 0 {
			return nil
		}
		n = n.Children[i]
	}
	return n
}

// Text returns the scalar that keys lead to, or "".
func (n *Node) Text(keys ...string) string {
	if n = n.Get(keys...); n == nil {
		return ""
	}
	return n.Value
}

// Path returns the nodes from the document's field or item down to n.
func (n *Node) Path() []*Node {
	var path []*Node
	for ; n != nil && n.Parent != nil; n = n.Parent {
		path = append(path, n)
	}
	slices.Reverse(path)
	return path
}

// Index returns n's place among its parent's children, or -1 for a document.
func (n *Node) Index() int {
	if n == nil || n.Parent == nil {
		return -1
	}
	return slices.Index(n.Parent.Children, n)
}

// Field returns the path as Kubernetes writes it: spec.containers[0].name.
func (n *Node) Field() string {
	return n.join(func(item *Node) string { return strconv.Itoa(item.Index()) })
}

// Pattern is Field without the indexes: spec.containers[].name.
func (n *Node) Pattern() string {
	return n.join(func(*Node) string { return "" })
}

func (n *Node) join(index func(*Node) string) string {
	var b strings.Builder
	for i, step := range n.Path() {
		switch {
		case step.IsItem:
			b.WriteString("[" + index(step) + "]")
		case i > 0:
			b.WriteString("." + step.Key)
		default:
			b.WriteString(step.Key)
		}
	}
	return b.String()
}

func (n *Node) add(child *Node) *Node {
	child.Parent = n
	n.Children = append(n.Children, child)
	return child
}
