package diff

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

func (c *comparison) schema(n *node) {
	if n.wasOpen == n.isOpen && reflect.DeepEqual(n.old, n.current) {
		return
	}
	if !c.types(n) {
		// Whatever else differs follows from that.
		return
	}
	c.enum(n)
	c.bounds(n)
	c.pattern(n)
	c.format(n)
	c.defaults(n)
	c.nullable(n)
	c.merging(n)
	c.pruning(n)
	c.junctors(n)
	c.celRules(n)
	c.required(n)
	c.children(n)
	c.diffKeys(unclassifiedChange, n.fieldRef, unclassified(*n.old), unclassified(*n.current))
}

// unclassified is what is left of a schema without its documentation and the keywords that have rules.
func unclassified(s schema) schema {
	s.Description, s.Title, s.Example, s.ExternalDocs = "", "", nil, nil
	s.Type, s.XIntOrString, s.Enum, s.Pattern, s.Format, s.Default, s.Nullable = "", false, nil, "", "", nil, false
	s.Minimum, s.ExclusiveMinimum, s.Maximum, s.ExclusiveMaximum, s.MultipleOf = nil, false, nil, false, nil
	s.MinLength, s.MaxLength, s.MinItems, s.MaxItems, s.MinProperties, s.MaxProperties = nil, nil, nil, nil, nil, nil
	s.XListType, s.XListMapKeys, s.XMapType, s.XPreserveUnknownFields, s.XEmbeddedResource = nil, nil, nil, nil, false
	s.AllOf, s.AnyOf, s.OneOf, s.Not, s.XValidations, s.Required, s.Properties = nil, nil, nil, nil, nil, nil, nil
	if schemawalk.Items.In(&s) != nil {
		s.Items = nil
	}
	if schemawalk.Values.In(&s) != nil {
		s.AdditionalProperties = nil
	}
	return s
}

const (
	anyType     = "any"
	intOrString = "int-or-string"
)

func typeOf(s *schema) string {
	if s.XIntOrString && s.Type == "" {
		return intOrString
	}
	return cmp.Or(s.Type, anyType)
}

// allowsType reports whether a schema lets in all values of a type.
func allowsType(s *schema, name string) bool {
	switch typeOf(s) {
	case name, anyType:
		return true
	case intOrString:
		return name == "integer" || name == "string"
	}
	return s.Type == "number" && name == "integer"
}

// types reports whether the old values still have an allowed type.
func (c *comparison) types(n *node) bool {
	was, is := typeOf(n.old), typeOf(n.current)
	switch message := change("type", was, is); {
	case was == is && n.old.XIntOrString != n.current.XIntOrString:
		c.add(unclassifiedChange, n.key("x-kubernetes-int-or-string"), "x-kubernetes-int-or-string changed from %t to %t", n.old.XIntOrString, n.current.XIntOrString)
	case was == is:
	case !allowsType(n.current, was), was == "array" && !n.isOpen:
		c.add(typeChanged, n.key("type"), "%s", message)
		return false
	default:
		c.addSafeOrSideEffect(n.ruleReadingField(), typeWidened, n.key("type"), message)
	}
	return true
}

func (c *comparison) enum(n *node) {
	was, is := showEach(n.old.Enum), showEach(n.current.Enum)
	at, lost, gained := n.key("enum"), without(was, is), without(is, was)
	switch {
	case len(lost)+len(gained) == 0:
	case len(is) == 0:
		c.add(enumWidened, at, "enum %s was removed", show(n.old.Enum))
	case len(was) == 0:
		c.add(enumNarrowed, at, "enum %s was added", show(n.current.Enum))
	case len(lost) > 0:
		c.add(enumNarrowed, at, "enum lost %s and is now %s", showList(lost), show(n.current.Enum))
	default:
		c.add(enumWidened, at, "enum gained %s", showList(gained))
	}
}

func (c *comparison) defaults(n *node) {
	was, is := show(n.old.Default), show(n.current.Default)
	switch message := change("default", was, is); {
	case was == is:
	case is == unset && n.name != "" && slices.Contains(n.parent.current.Required, n.name):
		c.add(requiredDefaultRemoved, n.key("default"), "%s from a required field", message)
	default:
		if constraint := cmp.Or(n.presenceConstraint(), n.parent.ruleReadingProperty(n.name)); constraint != "" {
			message += ", which may violate " + constraint
		}
		c.add(defaultChanged, n.key("default"), "%s", message)
	}
}

func (c *comparison) nullable(n *node) {
	at := n.key("nullable")
	switch {
	case n.old.Nullable == n.current.Nullable:
	case n.old.Nullable:
		c.add(nullableRemoved, at, "nullable changed from true to false: a null is now dropped, or in a list refused")
	case n.old.Default != nil:
		c.add(defaultChanged, at, "nullable changed from false to true: a null no longer gets the default %s", show(n.old.Default))
	default:
		// A null used to be dropped before validation, and now gets there.
		constraint := cmp.Or(n.presenceConstraint(), n.ruleReadingField())
		if len(n.current.Enum) > 0 {
			constraint = "its enum"
		}
		c.addSafeOrSideEffect(constraint, nullableAdded, at, "nullable changed from false to true")
	}
}

func (c *comparison) merging(n *node) {
	was, is := ptr.Deref(n.old.XListType, "atomic"), ptr.Deref(n.current.XListType, "atomic")
	oldKeys, keys := n.old.XListMapKeys, n.current.XListMapKeys
	listType, at := change("list type", was, is), n.key("x-kubernetes-list-type")
	switch listKeys := change("list-map keys", show(oldKeys), show(keys)); {
	case was != is && (is == "atomic" || was == "map" && is == "set"):
		c.add(mergeChanged, at, "%s: server-side apply merges it differently", listType)
	case was != is:
		c.add(listTypeTightened, at, "%s: duplicates are now refused", listType)
	case len(without(oldKeys, keys)) > 0:
		c.add(listTypeTightened, n.key("x-kubernetes-list-map-keys"), "%s: items that differed may now be duplicates", listKeys)
	case len(without(keys, oldKeys)) > 0:
		c.add(mergeChanged, n.key("x-kubernetes-list-map-keys"), "%s: server-side apply tells items apart differently", listKeys)
	}
	if was, is := ptr.Deref(n.old.XMapType, "granular"), ptr.Deref(n.current.XMapType, "granular"); was != is {
		c.add(mergeChanged, n.key("x-kubernetes-map-type"), "%s: server-side apply merges it differently", change("map type", was, is))
	}
}

func (c *comparison) pruning(n *node) {
	at := n.key("x-kubernetes-preserve-unknown-fields")
	switch {
	case n.wasOpen == n.isOpen || schemawalk.Preserves(n.old) == schemawalk.Preserves(n.current):
	case n.isOpen:
		c.add(pruningDisabled, at, "x-kubernetes-preserve-unknown-fields was added: unknown fields are now kept")
	default:
		c.add(pruningEnabled, at, "x-kubernetes-preserve-unknown-fields was removed: unknown fields are now dropped")
	}
	switch at := n.key("x-kubernetes-embedded-resource"); {
	case n.old.XEmbeddedResource == n.current.XEmbeddedResource:
	case n.current.XEmbeddedResource:
		c.add(embeddedResourceChanged, at, "x-kubernetes-embedded-resource was added: apiVersion and kind are now required, and metadata is checked")
	case n.isOpen:
		c.add(fieldUndeclared, at, "x-kubernetes-embedded-resource was removed: apiVersion, kind and metadata are kept, but not checked")
	default:
		c.add(embeddedResourceChanged, at, "x-kubernetes-embedded-resource was removed: undeclared apiVersion, kind and metadata are now dropped")
	}
}
