package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

type schema = schemawalk.Schema

// node is a version's schema, or any schema inside it.
type node struct {
	*schema
	parent *node
	// name is empty for the root, a list's items and a map's values.
	name string
	// field is the schema's path in the CRD, and path is its value's path in an object.
	field, path string

	// children are the properties in order of name, then items and values.
	children, properties []*node
	items, values        *node
}

func newRoot(s *schema, field string) *node {
	return (&node{schema: s, field: field}).addChildren()
}

func (n *node) addChildren() *node {
	for _, step := range schemawalk.Steps(n.schema) {
		child := &node{schema: step.In(n.schema), parent: n, name: step.Name, field: n.field + step.SchemaPath, path: strings.TrimPrefix(n.path+step.ObjectPath, ".")}
		n.children = append(n.children, child.addChildren())
		switch step {
		case schemawalk.Items:
			n.items = child
		case schemawalk.Values:
			n.values = child
		default:
			n.properties = n.children
		}
	}
	return n
}

// property is nil if the schema does not declare it.
func (n *node) property(name string) *node {
	if i, ok := slices.BinarySearchFunc(n.properties, name, func(p *node, name string) int { return strings.Compare(p.name, name) }); ok {
		return n.properties[i]
	}
	return nil
}

// find returns the matches at and below n, parents first.
func (n *node) find(matches func(*node) bool) (found []*node) {
	if matches(n) {
		found = append(found, n)
	}
	for _, child := range n.children {
		found = append(found, child.find(matches)...)
	}
	return found
}

// open reports whether undeclared fields are kept. The items of a list inherit that from the list.
func (n *node) open() bool {
	return schemawalk.Preserves(n.schema) || n.parent != nil && n.parent.items == n && n.parent.open()
}

// builtIn reports whether the server keeps a property of this name, declared or not.
func (n *node) builtIn(name string) bool {
	return (n.parent == nil || n.XEmbeddedResource) && schemawalk.IsResourceField(name)
}

func (n *node) required() bool { return n.parent != nil && slices.Contains(n.parent.Required, n.name) }

// allows reports whether values of a JSON type can be here.
func (n *node) allows(jsonType string) bool {
	if n.XIntOrString {
		return jsonType == "integer" || jsonType == "string"
	}
	return n.Type == "" || n.Type == jsonType || n.Type == "number" && jsonType == "integer"
}

func (n *node) typeName() string {
	if n.XIntOrString {
		return "int-or-string"
	}
	return cmp.Or(n.Type, "any")
}

// missingBound is the keyword that would limit the size of a value that has no limit.
func (n *node) missingBound() string {
	switch {
	case n.Type == "array" && n.MaxItems == nil:
		return "maxItems"
	case n.values != nil && n.MaxProperties == nil:
		return "maxProperties"
	case (n.Type == "string" || n.XIntOrString) && n.MaxLength == nil && len(n.Enum) == 0 && !slices.Contains([]string{"date", "date-time", "duration"}, n.Format):
		return "maxLength"
	}
	return ""
}

func (n *node) String() string { return cmp.Or(n.path, "the object") }

func pathsOf(nodes []*node) []string {
	paths := make([]string, len(nodes))
	for i, n := range nodes {
		paths[i] = n.String()
	}
	return paths
}
