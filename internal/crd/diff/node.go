package diff

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

type schema = apiextensionsv1.JSONSchemaProps

// node is one field in both schemas.
type node struct {
	place
	old, current *schema
	parent       *node
	// name is empty for the root, a list's items and a map's values.
	name string
	// wasOpen and isOpen tell that unknown fields are kept.
	wasOpen, isOpen bool
	// neverPruned is the CRD's old preserveUnknownFields.
	neverPruned bool
	// inMetadata marks ObjectMeta, whose fields exist whether or not they are declared.
	inMetadata bool
}

func rootNode(at place, old, current *schema, neverPruned bool) *node {
	return &node{place: at, old: old, current: current, wasOpen: preserves(old), isOpen: preserves(current), neverPruned: neverPruned}
}

func preserves(s *schema) bool { return s != nil && ptr.Deref(s.XPreserveUnknownFields, false) }

func (n *node) child(at place, old, current *schema) *node {
	child := rootNode(at, old, current, n.neverPruned)
	child.parent, child.inMetadata = n, n.inMetadata
	return child
}

// property has nil for a side that lacks the field.
func (n *node) property(name string) *node {
	separator := "."
	if n.parent == nil {
		separator = " "
	}
	child := n.child(place{n.field + separator + name, n.path + ".properties[" + name + "]"}, propertyOf(n.old, name), propertyOf(n.current, name))
	child.name = name
	if n.inMetadata || n.isResourceField(name) {
		child.inMetadata = true
		child.assumeBothSides()
	}
	return child
}

func (n *node) items() *node {
	child := n.child(place{n.field + "[*]", n.path + ".items"}, itemsOf(n.old), itemsOf(n.current))
	// A list that is not pruned passes that on to its items.
	child.wasOpen, child.isOpen = child.wasOpen || n.wasOpen, child.isOpen || n.isOpen
	if n.inMetadata {
		child.assumeBothSides()
	}
	return child
}

func (n *node) values() *node {
	child := n.child(place{n.field + "[*]", n.path + ".additionalProperties"}, valuesOf(n.old), valuesOf(n.current))
	if n.inMetadata {
		child.assumeBothSides()
	}
	return child
}

// assumeBothSides stands a bare schema in for a side that leaves a built-in field undeclared.
func (n *node) assumeBothSides() {
	switch {
	case n.old == nil && n.current != nil:
		n.old = &schema{Type: n.current.Type}
	case n.current == nil && n.old != nil:
		n.current = &schema{Type: n.old.Type}
	}
}

func (n *node) isResourceField(name string) bool {
	isResource := n.parent == nil || n.old.XEmbeddedResource && n.current.XEmbeddedResource
	return isResource && (name == "apiVersion" || name == "kind" || name == "metadata")
}

// tookAnyName tells that an old object could hold fields that were not declared.
func (n *node) tookAnyName() bool {
	return n.wasOpen || n.neverPruned || n.inMetadata || valuesOf(n.old) != nil
}

// neverHas tells that a field is new, and that no old object has it or gets it by default.
func (n *node) neverHas(name string) bool {
	field := n.property(name)
	return field.old == nil && field.current != nil && field.current.Default == nil && !n.tookAnyName()
}

// alwaysHas tells that every old object has a value for a field.
func (n *node) alwaysHas(name string) bool {
	field := propertyOf(n.old, name)
	return field != nil && !field.Nullable && (slices.Contains(n.old.Required, name) || field.Default != nil)
}

func propertyOf(s *schema, name string) *schema {
	if property, ok := s.Properties[name]; ok {
		return &property
	}
	return nil
}

func itemsOf(s *schema) *schema {
	if s.Items == nil {
		return nil
	}
	return s.Items.Schema
}

func valuesOf(s *schema) *schema {
	switch additional := s.AdditionalProperties; {
	case additional == nil:
		return nil
	case additional.Schema == nil && additional.Allows:
		return &schema{Nullable: true}
	default:
		return additional.Schema
	}
}
