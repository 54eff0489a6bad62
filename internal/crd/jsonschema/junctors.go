package jsonschema

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// addJunctors converts allOf, anyOf, oneOf and not. Under the last two, a
// branch that accepts too much would refuse valid objects, so an inexact
// oneOf becomes anyOf and an inexact not is left out.
func addJunctors(n *node, v *structuralschema.ValueValidation, s *structuralschema.Structural) (exact bool) {
	allOf, allExact := branches(v.AllOf, s)
	anyOf, anyExact := branches(v.AnyOf, s)
	oneOf, oneExact := branches(v.OneOf, s)
	n.AllOf, n.AnyOf = append(n.AllOf, allOf...), anyOf
	if oneExact {
		n.OneOf = oneOf
	} else {
		n.AllOf = append(n.AllOf, &node{AnyOf: oneOf})
	}
	if v.Not != nil {
		not, notExact := branch(v.Not, s)
		if !notExact {
			return false
		}
		n.Not = not
	}
	return allExact && anyExact && oneExact
}

func branches(list []structuralschema.NestedValueValidation, s *structuralschema.Structural) (nodes []*node, exact bool) {
	exact = true
	for i := range list {
		n, branchExact := branch(&list[i], s)
		nodes, exact = append(nodes, n), exact && branchExact
	}
	return nodes, exact
}

// branch never refuses unknown fields: it names only those that it constrains.
func branch(v *structuralschema.NestedValueValidation, s *structuralschema.Structural) (n *node, exact bool) {
	n, exact = constraints(&v.ValueValidation, s)
	if v.ForbiddenGenerics.Type != "" { // The two halves of int-or-string.
		n.Type = types{v.ForbiddenGenerics.Type}
	}
	if v.Items != nil {
		items := s.Items
		if items == nil {
			items = &structuralschema.Structural{}
		}
		var itemsExact bool
		n.Items, itemsExact = branch(v.Items, items)
		if items.Nullable || hasDefault(items) {
			n.Items.allowNull()
			itemsExact = false
		}
		exact = exact && itemsExact
	}
	for name, nested := range v.Properties {
		exact = addBranchProperty(n, name, &nested, s) && exact
	}
	// A null that the server prunes does not satisfy required.
	for _, name := range n.Required {
		if property, known := fieldOf(s, name); known && !property.Nullable {
			present := notNull()
			if constrained := n.Properties[name]; constrained != nil {
				present.AllOf = []*node{constrained}
			}
			n.setProperty(name, present)
		}
	}
	return n, exact && v.AdditionalProperties == nil
}

func addBranchProperty(n *node, name string, v *structuralschema.NestedValueValidation, s *structuralschema.Structural) (exact bool) {
	property, known := fieldOf(s, name)
	converted, exact := branch(v, property)
	converted.allowNull()
	n.setProperty(name, converted)
	// An absent field gets its default, so it is required if the default fails this branch.
	if _, declared := s.Properties[name]; declared && exact && hasDefault(property) && !defaultSatisfies(v, property) {
		n.require(name)
	}
	// If the server keeps a null, it checks it against the enum.
	keepsNull := !known || property.Nullable
	return exact && (!keepsNull || len(v.Enum) == 0)
}

// fieldOf returns an empty structure for a field that has none.
func fieldOf(s *structuralschema.Structural, name string) (field *structuralschema.Structural, known bool) {
	if property, ok := s.Properties[name]; ok {
		return &property, true
	}
	if other := s.AdditionalProperties; other != nil && other.Structural != nil {
		return other.Structural, true
	}
	return &structuralschema.Structural{}, false
}

func defaultSatisfies(v *structuralschema.NestedValueValidation, s *structuralschema.Structural) bool {
	value := runtime.DeepCopyJSONValue(s.Default.Object)
	defaulting.Default(value, s)
	alone := structuralschema.Structural{ValueValidation: &structuralschema.ValueValidation{AllOf: []structuralschema.NestedValueValidation{*v}}}
	return validate.NewSchemaValidator(alone.ToKubeOpenAPI(), nil, "", strfmt.Default).Validate(value).IsValid()
}
