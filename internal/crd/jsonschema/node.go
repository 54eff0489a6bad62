package jsonschema

import (
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// draft7 is the newest dialect that editors support in full.
const draft7 = "http://json-schema.org/draft-07/schema#"

// node is a JSON Schema. The zero value accepts everything.
type node struct {
	Dialect     string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Type        types  `json:"type,omitempty"`
	Default     any    `json:"default,omitempty"`
	Enum        []any  `json:"enum,omitempty"`

	Minimum          *float64 `json:"minimum,omitempty"`
	ExclusiveMinimum *float64 `json:"exclusiveMinimum,omitempty"`
	Maximum          *float64 `json:"maximum,omitempty"`
	ExclusiveMaximum *float64 `json:"exclusiveMaximum,omitempty"`
	MultipleOf       *float64 `json:"multipleOf,omitempty"`

	MinLength *int64 `json:"minLength,omitempty"`
	MaxLength *int64 `json:"maxLength,omitempty"`
	Pattern   string `json:"pattern,omitempty"`

	MinItems    *int64 `json:"minItems,omitempty"`
	MaxItems    *int64 `json:"maxItems,omitempty"`
	UniqueItems bool   `json:"uniqueItems,omitempty"`
	Items       *node  `json:"items,omitempty"`

	MinProperties *int64           `json:"minProperties,omitempty"`
	MaxProperties *int64           `json:"maxProperties,omitempty"`
	Required      []string         `json:"required,omitempty"`
	Properties    map[string]*node `json:"properties,omitempty"`
	// AdditionalProperties is nil, false or a *node.
	AdditionalProperties any `json:"additionalProperties,omitempty"`

	AllOf []*node `json:"allOf,omitempty"`
	AnyOf []*node `json:"anyOf,omitempty"`
	OneOf []*node `json:"oneOf,omitempty"`
	Not   *node   `json:"not,omitempty"`
	If    *node   `json:"if,omitempty"`
	Then  *node   `json:"then,omitempty"`

	Definitions map[string]*node `json:"definitions,omitempty"`
}

// types writes a lone type without its list.
type types = spec.StringOrArray

func notNull() *node { return &node{Not: &node{Type: types{"null"}}} }

func (n *node) setProperty(name string, property *node) {
	if n.Properties == nil {
		n.Properties = map[string]*node{}
	}
	n.Properties[name] = property
}

func (n *node) require(name string) {
	if at, found := slices.BinarySearch(n.Required, name); !found {
		n.Required = slices.Insert(n.Required, at, name)
	}
}

// allowNull lets null past every keyword that would otherwise see it.
func (n *node) allowNull() {
	if len(n.Type) > 0 && !slices.Contains(n.Type, "null") {
		n.Type = append(n.Type, "null")
	}
	if len(n.Enum) > 0 && !slices.Contains(n.Enum, nil) {
		n.Enum = append(n.Enum, nil)
	}
	if len(n.AllOf)+len(n.AnyOf)+len(n.OneOf) > 0 || n.Not != nil {
		n.If, n.Then = notNull(), &node{AllOf: n.AllOf, AnyOf: n.AnyOf, OneOf: n.OneOf, Not: n.Not}
		n.AllOf, n.AnyOf, n.OneOf, n.Not = nil, nil, nil, nil
	}
}
