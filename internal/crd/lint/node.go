package lint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
)

type schema = apiextensions.JSONSchemaProps

// node is a place in a version's schema.
type node struct {
	*schema
	parent *node
	// name is empty for the root, a list's items and a map's values.
	name string
	// field is where the CRD has this schema, and path where an object has its value.
	field, path string

	// properties are in order of name.
	properties    []*node
	items, values *node
}

func newRoot(s *schema, field string) *node {
	return (&node{schema: s, field: field}).grow()
}

func (n *node) grow() *node {
	child := func(s *schema, name, field, path string) *node {
		return (&node{schema: s, parent: n, name: name, field: n.field + field, path: strings.TrimPrefix(n.path+path, ".")}).grow()
	}
	for _, name := range slices.Sorted(maps.Keys(n.Properties)) {
		n.properties = append(n.properties, child(new(n.Properties[name]), name, ".properties["+name+"]", "."+name))
	}
	if n.Items != nil && n.Items.Schema != nil {
		n.items = child(n.Items.Schema, "", ".items", "[*]")
	}
	if more := n.AdditionalProperties; more != nil && (more.Schema != nil || more.Allows) {
		n.values = child(cmp.Or(more.Schema, &schema{}), "", ".additionalProperties", ".*")
	}
	return n
}

func (n *node) children() []*node {
	return slices.DeleteFunc(append(slices.Clone(n.properties), n.items, n.values), func(c *node) bool { return c == nil })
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
	for _, child := range n.children() {
		found = append(found, child.find(matches)...)
	}
	return found
}

// open says whether undeclared fields escape pruning. A list hands that on to its items.
func (n *node) open() bool {
	return n.XPreserveUnknownFields != nil && *n.XPreserveUnknownFields || n.parent != nil && n.parent.items == n && n.parent.open()
}

// builtIn says whether the server keeps a property of this name, declared or not.
func (n *node) builtIn(name string) bool {
	return (n.parent == nil || n.XEmbeddedResource) && (name == "apiVersion" || name == "kind" || name == "metadata")
}

func (n *node) required() bool { return n.parent != nil && slices.Contains(n.parent.Required, n.name) }

// allows says whether values of a JSON type can be here.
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
