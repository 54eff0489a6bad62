package jsonschema

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// custom converts the structure of a CRD's schema. Its flags hold for a whole subtree.
type custom struct {
	metadata *node
	// open lets unknown fields in.
	open bool
	// discarded is for what the server discards before it validates. Only unknown fields count there.
	discarded bool
}

func customRoot(version apiextensionsv1.CustomResourceDefinitionVersion, metadata *node, preserveUnknownFields bool) (*node, error) {
	s, err := structure(version, preserveUnknownFields)
	if err != nil {
		return nil, err
	}
	// The server fills in metadata, such as a generated name, before it validates.
	if declared, ok := s.Properties["metadata"]; ok {
		declared.ValueValidation = nil
		s.Properties["metadata"] = declared
	}
	s.XEmbeddedResource = true
	c := custom{metadata: metadata, open: preserveUnknownFields}
	root := c.convert(s, false)
	requireName(root)
	if status, ok := s.Properties["status"]; ok && version.Subresources != nil && version.Subresources.Status != nil {
		c.discarded = true
		root.Properties["status"] = c.convert(&status, false)
		root.Required = slices.DeleteFunc(root.Required, func(name string) bool { return name == "status" })
	}
	return root, nil
}

func requireName(root *node) {
	root.require("metadata")
	metadata := root.Properties["metadata"]
	metadata.Type = types{"object"}
	metadata.AnyOf = []*node{{Required: []string{"name"}}, {Required: []string{"generateName"}}}
}

func structure(version apiextensionsv1.CustomResourceDefinitionVersion, preserveUnknownFields bool) (*structuralschema.Structural, error) {
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		if preserveUnknownFields {
			return &structuralschema.Structural{}, nil
		}
		return nil, errors.New("schema.openAPIV3Schema is missing")
	}
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &internal, nil); err != nil {
		return nil, err
	}
	return structuralschema.NewStructural(&internal)
}

// convert translates a schema. preserved is true for the items of a list that preserves unknown fields.
func (c custom) convert(s *structuralschema.Structural, preserved bool) *node {
	preserved = preserved || s.XPreserveUnknownFields
	n := &node{}
	if !c.discarded {
		if s.ValueValidation != nil {
			n, _ = constraints(s.ValueValidation, s)
		}
		n.Type = typesOf(s)
		n.UniqueItems = s.XListType != nil && *s.XListType == "set"
	}
	n.Title, n.Description, n.Default = s.Title, s.Description, s.Default.Object
	if s.Items != nil {
		n.Items = c.convert(s.Items, preserved)
		// Nulls are pruned from objects, but not from lists.
		if s.Items.Nullable || hasDefault(s.Items) {
			n.Items.allowNull()
		}
	}
	for name, property := range s.Properties {
		converted := c.convert(&property, false)
		if property.Nullable || !slices.Contains(n.Required, name) {
			converted.allowNull()
		}
		n.setProperty(name, converted)
	}
	n.AdditionalProperties = c.otherFields(s, preserved)
	if s.XEmbeddedResource {
		c.addResourceFields(n, s)
	}
	return n
}

func (c custom) otherFields(s *structuralschema.Structural, preserved bool) any {
	switch other := s.AdditionalProperties; {
	case other == nil:
		if c.open || preserved || s.Type != "object" {
			return nil
		}
		return false
	case other.Structural != nil:
		values := c.convert(other.Structural, false)
		values.allowNull()
		return values
	case !other.Bool && !c.discarded:
		return false
	case c.open:
		return nil
	}
	// Any key is known, but its value has no schema, so no field inside that is.
	return &node{AdditionalProperties: false, Items: &node{AdditionalProperties: false}}
}

// addResourceFields adds apiVersion, kind and metadata, which the server accepts even if they are not declared.
func (c custom) addResourceFields(n *node, s *structuralschema.Structural) {
	for _, name := range []string{"apiVersion", "kind"} {
		declared, ok := s.Properties[name]
		if !ok {
			n.setProperty(name, &node{Type: types{"string"}})
		}
		if !c.discarded && !hasDefault(&declared) {
			n.require(name)
			n.Properties[name].Type = types{"string"}
		}
	}
	metadata := *c.metadata
	if declared, ok := s.Properties["metadata"]; ok {
		metadata.Description = cmp.Or(declared.Description, metadata.Description)
		if len(declared.Properties) > 0 {
			c.open = true
			narrowed := c.convert(&declared, false)
			narrowed.allowNull()
			metadata.AllOf = []*node{narrowed}
		}
	}
	n.setProperty("metadata", &metadata)
}

func typesOf(s *structuralschema.Structural) types {
	switch {
	case s.XIntOrString:
		return types{"integer", "string"}
	case s.Type != "":
		return types{s.Type}
	}
	return nil
}

func hasDefault(s *structuralschema.Structural) bool { return s.Default.Object != nil }
