package diff

import (
	"slices"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

type schema = schemawalk.Schema

// node is one field in both schemas.
type node struct {
	fieldRef
	old, current *schema
	parent       *node
	// name is empty for the root, a list's items and a map's values.
	name string
	// wasOpen and isOpen are true if unknown fields are kept.
	wasOpen, isOpen bool
	// neverPruned is the CRD's old preserveUnknownFields.
	neverPruned bool
	// inMetadata marks ObjectMeta, whose fields exist whether or not they are declared.
	inMetadata bool
}

func rootNode(at fieldRef, old, current *schema, neverPruned bool) *node {
	return &node{fieldRef: at, old: old, current: current, wasOpen: schemawalk.Preserves(old), isOpen: schemawalk.Preserves(current), neverPruned: neverPruned}
}

// child has nil for a side that lacks it.
func (n *node) child(step schemawalk.Step) *node {
	child := rootNode(fieldRef{n.field + "[*]", n.path + step.SchemaPath}, childSchema(n.old, step), childSchema(n.current, step), n.neverPruned)
	child.parent, child.name, child.inMetadata = n, step.Name, n.inMetadata || n.isResourceField(step.Name)
	switch {
	case step == schemawalk.Items:
		// A list that is not pruned passes that on to its items.
		child.wasOpen, child.isOpen = child.wasOpen || n.wasOpen, child.isOpen || n.isOpen
	case step == schemawalk.Values:
	case n.parent == nil:
		child.field = n.field + " " + step.Name
	default:
		child.field = n.field + step.ObjectPath
	}
	if child.inMetadata {
		child.fillUndeclaredSide()
	}
	return child
}

func (n *node) property(name string) *node { return n.child(schemawalk.Property(name)) }

func childSchema(s *schema, step schemawalk.Step) *schema {
	if child := step.In(s); child != schemawalk.AnyValue {
		return child
	}
	return &schema{Nullable: true}
}

// fillUndeclaredSide gives a schema with only a type to the side that does not declare a built-in field.
func (n *node) fillUndeclaredSide() {
	switch {
	case n.old == nil && n.current != nil:
		n.old = &schema{Type: n.current.Type}
	case n.current == nil && n.old != nil:
		n.current = &schema{Type: n.old.Type}
	}
}

func (n *node) isResourceField(name string) bool {
	isResource := n.parent == nil || n.old.XEmbeddedResource && n.current.XEmbeddedResource
	return isResource && schemawalk.IsResourceField(name)
}

// allowedUnknownFields reports whether an old object could hold fields that were not declared.
func (n *node) allowedUnknownFields() bool {
	return n.wasOpen || n.neverPruned || n.inMetadata || schemawalk.Values.In(n.old) != nil
}

// isNewField reports whether a field is new, and no old object has it or gets it by default.
func (n *node) isNewField(name string) bool {
	field := n.property(name)
	return field.old == nil && field.current != nil && field.current.Default == nil && !n.allowedUnknownFields()
}

// alwaysHadField reports whether every old object has a value for a field.
func (n *node) alwaysHadField(name string) bool {
	field := schemawalk.Property(name).In(n.old)
	return field != nil && !field.Nullable && (slices.Contains(n.old.Required, name) || field.Default != nil)
}
