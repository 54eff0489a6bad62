package fastpath

import "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

// Several of upstream's passes walk a whole object but only act on a few levels, such as
// those with a default. They do the same, faster, on a schema that has only those levels.

// OnlyDefaults is the part of a schema that defaulting needs.
func OnlyDefaults(root *schema.Structural) *schema.Structural {
	narrowed, _ := narrow(root, func(s *schema.Structural) bool { return s.Default.Object != nil })
	return narrowed
}

// OnlyExtensions is the part of a schema that the checks of embedded resources
// and of list types need. It has no CEL rules.
func OnlyExtensions(root *schema.Structural) *schema.Structural {
	narrowed, _ := narrow(root, func(s *schema.Structural) bool {
		return s.XEmbeddedResource || s.XListType != nil && *s.XListType != "atomic"
	})
	return narrowed
}

// HasEmbeddedResources says whether any level is marked x-kubernetes-embedded-resource.
func HasEmbeddedResources(root *schema.Structural) bool {
	_, found := narrow(root, func(s *schema.Structural) bool { return s.XEmbeddedResource })
	return found
}

func narrow(node *schema.Structural, marked func(*schema.Structural) bool) (_ *schema.Structural, needed bool) {
	if node == nil {
		return nil, false
	}
	narrowed := &schema.Structural{Generic: node.Generic, Extensions: node.Extensions}
	narrowed.Items, needed = narrow(node.Items, marked)
	if node.AdditionalProperties != nil {
		values, valuesNeeded := narrow(node.AdditionalProperties.Structural, marked)
		narrowed.AdditionalProperties, needed = &schema.StructuralOrBool{Bool: node.AdditionalProperties.Bool, Structural: values}, needed || valuesNeeded
	}
	for name, property := range node.Properties {
		child, childNeeded := narrow(&property, marked)
		// A property that was left out would be taken for an additional property.
		if needed = needed || childNeeded; childNeeded || node.AdditionalProperties != nil {
			if narrowed.Properties == nil {
				narrowed.Properties = map[string]schema.Structural{}
			}
			narrowed.Properties[name] = *child
		}
	}
	return narrowed, needed || marked(node)
}
