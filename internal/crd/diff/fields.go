package diff

import (
	"slices"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

func (c *comparison) children(n *node) {
	for _, step := range schemawalk.Steps(n.old, n.current) {
		switch child := n.child(step); {
		case child.old != nil && child.current != nil:
			c.schema(child)
		case step == schemawalk.Items:
			c.addedOrRemovedItems(child)
		case step == schemawalk.Values:
			c.addedOrRemovedValues(child)
		case child.old == nil:
			c.addedField(child)
		default:
			c.removedField(child)
		}
	}
}

// addedField does not look at the constraints inside: no old object has anything there.
func (c *comparison) addedField(n *node) {
	switch {
	case n.parent.allowedUnknownFields():
		c.add(fieldDeclared, n.fieldRef, "the field is now declared, as %s, where objects could already hold it", typeOf(n.current))
	case n.current.Default != nil:
		constraint := n.presenceConstraint()
		if constraint == "" && defaultsMayClash(n.current) {
			constraint = "a constraint inside it, once the defaults of its own fields are filled in"
		}
		c.addSafeOrSideEffect(constraint, fieldAdded, n.fieldRef, "the field is new, with the default "+show(n.current.Default))
	case !slices.Contains(n.parent.current.Required, n.name):
		c.add(fieldAdded, n.fieldRef, "the field is new and optional")
	}
}

func (c *comparison) removedField(n *node) {
	switch values := n.parent.child(schemawalk.Values); {
	case values.current != nil:
		c.add(fieldUndeclared, n.fieldRef, "the field is no longer declared, and falls under additionalProperties")
		values.field, values.old, values.wasOpen = n.field, n.old, n.wasOpen
		c.schema(values)
	case n.parent.isOpen:
		c.add(fieldUndeclared, n.fieldRef, "the field is no longer declared; it is kept as an unknown field")
	default:
		c.add(fieldRemoved, n.fieldRef, "the field (%s) was removed: its values are dropped, or refused by strict clients", typeOf(n.old))
	}
}

func (c *comparison) required(n *node) {
	for _, name := range without(n.current.Required, n.old.Required) {
		field := n.property(name)
		at := fieldRef{field.field, n.path + ".required[=" + name + "]"}
		switch {
		case n.isResourceField(name) && (name != "metadata" || n.parent == nil):
			c.add(requiredAlreadyMet, at, "the field is now required, and every object has it")
		case field.current != nil && field.current.Default != nil:
			c.add(requiredAlreadyMet, at, "the field is now required, and has the default %s", show(field.current.Default))
		case field.old == nil && field.current != nil:
			c.add(requiredAdded, at, "the field is new and required")
		default:
			c.add(requiredAdded, at, "the field was optional and is now required")
		}
	}
	for _, name := range without(n.old.Required, n.current.Required) {
		if field := n.property(name); field.current != nil || field.old == nil {
			c.add(requiredRemoved, field.fieldRef, "the field was required and is now optional")
		}
	}
}

func (c *comparison) addedOrRemovedItems(items *node) {
	switch {
	case items.old != nil:
		c.add(fieldUndeclared, items.fieldRef, "the items are no longer declared")
	case allowsType(items.parent.old, "array"):
		c.add(fieldDeclared, items.fieldRef, "the items are now declared, as %s", typeOf(items.current))
	}
}

func (c *comparison) addedOrRemovedValues(values *node) {
	switch {
	case values.old != nil && values.parent.isOpen:
		c.add(fieldUndeclared, values.fieldRef, "additionalProperties was removed; the entries are kept as unknown fields")
	case values.old != nil:
		c.add(pruningEnabled, values.fieldRef, "additionalProperties was removed: the map's entries are now dropped")
	case values.parent.allowedUnknownFields():
		c.add(fieldDeclared, values.fieldRef, "additionalProperties now declares, as %s, entries that objects could already hold", typeOf(values.current))
	default:
		c.add(pruningDisabled, values.fieldRef, "additionalProperties was added: entries of type %s are now kept", typeOf(values.current))
	}
}
