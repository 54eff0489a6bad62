package fastpath

import "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

// Several of upstream's passes walk a whole object to act on the few levels whose
// schema has a certain mark. They do the same, sooner, on a schema of only those.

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
		// Beside additionalProperties, a field that was left out would count as one of those.
		if needed = needed || childNeeded; childNeeded || node.AdditionalProperties != nil {
			if narrowed.Properties == nil {
				narrowed.Properties = map[string]schema.Structural{}
			}
			narrowed.Properties[name] = *child
		}
	}
	return narrowed, needed || marked(node)
}
