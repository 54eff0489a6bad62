// Package schemawalk defines the children of a CRD's OpenAPI schema, and their paths.
// To walk two schemas together, take the Steps of both and follow each Step in each.
package schemawalk

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Schema is an OpenAPI schema as a CRD has it.
type Schema = apiextensionsv1.JSONSchemaProps

// Step leads from a schema to one of its children.
type Step struct {
	// Name is that of a property, and empty for Items and Values.
	Name string
	// SchemaPath is what the step adds to a path in the CRD, and ObjectPath to a path in an object.
	SchemaPath, ObjectPath string
}

var (
	// Items leads to a list's items.
	Items = Step{"", ".items", "[*]"}
	// Values leads to a map's values.
	Values = Step{"", ".additionalProperties", ".*"}
	// AnyValue is where Values leads under "additionalProperties: true". It must not be changed.
	AnyValue = &Schema{}
)

// Property leads to a declared field.
func Property(name string) Step { return Step{name, ".properties[" + name + "]", "." + name} }

// In returns the child that the step leads to in s, or nil if there is none.
func (step Step) In(s *Schema) *Schema {
	switch step {
	case Items:
		if s.Items != nil {
			return s.Items.Schema
		}
	case Values:
		if values := s.AdditionalProperties; values != nil && values.Schema == nil && values.Allows {
			return AnyValue
		} else if values != nil {
			return values.Schema
		}
	default:
		if property, ok := s.Properties[step.Name]; ok {
			return &property
		}
	}
	return nil
}

// Steps lists the children that any of the schemas has: properties by name, then Items, then Values.
func Steps(schemas ...*Schema) (steps []Step) {
	var names []string
	for _, s := range schemas {
		names = slices.AppendSeq(names, maps.Keys(s.Properties))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		steps = append(steps, Property(name))
	}
	for _, step := range []Step{Items, Values} {
		if slices.ContainsFunc(schemas, func(s *Schema) bool { return step.In(s) != nil }) {
			steps = append(steps, step)
		}
	}
	return steps
}

// IsResourceField reports whether the server keeps a field, declared or not, at
// the root of an object and in an embedded resource.
func IsResourceField(name string) bool {
	return name == "apiVersion" || name == "kind" || name == "metadata"
}

// Preserves reports whether s has x-kubernetes-preserve-unknown-fields. s may be nil.
func Preserves(s *Schema) bool {
	return s != nil && s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields
}
