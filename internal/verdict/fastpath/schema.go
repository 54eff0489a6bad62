// Package fastpath decodes and accepts valid objects faster than upstream does.
//
// It hands all else over to upstream, so no message comes from here. Validators and CEL
// programs are upstream's. They are built once, and only if a value reaches them.
package fastpath

import (
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// Validator puts the fast path in front of upstream's validator of a schema.
func Validator(upstream validation.SchemaValidator, schema *spec.Schema) validation.SchemaValidator {
	return validator{upstream, newSchemaNode(schema)}
}

type validator struct {
	upstream validation.SchemaValidator
	root     func() *schemaNode
}

func (v validator) Validate(value any, options ...validation.ValidationOption) *validate.Result {
	if v.root().accepts(value) {
		return new(validate.Result)
	}
	return v.upstream.Validate(value, options...)
}

// ValidateUpdate can ignore the old value of a valid one, since ratcheting only removes errors.
func (v validator) ValidateUpdate(value, old any, options ...validation.ValidationOption) *validate.Result {
	if v.root().accepts(value) {
		return new(validate.Result)
	}
	return v.upstream.ValidateUpdate(value, old, options...)
}

// schemaNode is one level of a schema. Those beneath it are built when a value first reaches them.
type schemaNode struct {
	// own is upstream's validator of this level alone.
	own               func() *validate.SchemaValidator
	bounds            bounds
	properties        map[string]func() *schemaNode
	items, additional func() *schemaNode
}

func newSchemaNode(schema *spec.Schema) func() *schemaNode {
	return sync.OnceValue(func() *schemaNode {
		n, own := new(schemaNode), *schema
		if separable(schema) {
			n.properties = make(map[string]func() *schemaNode, len(schema.Properties))
			for name, property := range schema.Properties {
				n.properties[name] = newSchemaNode(&property)
			}
			if schema.Items != nil && schema.Items.Schema != nil {
				n.items = newSchemaNode(schema.Items.Schema)
			}
			if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
				n.additional = newSchemaNode(schema.AdditionalProperties.Schema)
			}
			own.Properties, own.Items, own.AdditionalProperties = nil, nil, nil
		}
		n.bounds = boundsOf(&own.SchemaProps)
		n.own = sync.OnceValue(func() *validate.SchemaValidator { return validate.NewSchemaValidator(&own, nil, "", strfmt.Default) })
		return n
	})
}

// separable says whether a level means the same without its children.
func separable(schema *spec.Schema) bool {
	return len(schema.PatternProperties) == 0 && schema.AdditionalItems == nil &&
		(schema.Items == nil || len(schema.Items.Schemas) == 0) &&
		(schema.AdditionalProperties == nil || schema.AdditionalProperties.Allows)
}

func (n *schemaNode) accepts(value any) bool {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if n.items != nil && !n.items().accepts(item) {
				return false
			}
		}
	case map[string]any:
		for name, field := range value {
			child, declared := n.properties[name]
			if !declared {
				child = n.additional
			}
			if child != nil && !child().accepts(field) {
				return false
			}
		}
	}
	return n.bounds.accepts(value) || n.own().Validate(value).IsValid()
}
