package fastpath

import (
	"sync"

	"k8s.io/apiserver/pkg/cel/common"
)

// remembered is a schema that builds its children once. Upstream's copies all
// properties of an object each time that a rule reads one field.
type remembered struct {
	common.Schema
	properties        func() map[string]common.Schema
	items, asResource func() common.Schema
	additional        func() common.SchemaOrBool
}

func remember(schema common.Schema) common.Schema {
	if schema == nil {
		return nil
	}
	return &remembered{
		Schema: schema,
		properties: sync.OnceValue(func() map[string]common.Schema {
			properties := schema.Properties()
			for name, property := range properties {
				properties[name] = remember(property)
			}
			return properties
		}),
		items:      sync.OnceValue(func() common.Schema { return remember(schema.Items()) }),
		asResource: sync.OnceValue(func() common.Schema { return remember(schema.WithTypeAndObjectMeta()) }),
		additional: sync.OnceValue(func() common.SchemaOrBool {
			if additional := schema.AdditionalProperties(); additional != nil {
				return rememberedOrBool{additional, remember(additional.Schema())}
			}
			return nil
		}),
	}
}

func (r *remembered) Properties() map[string]common.Schema      { return r.properties() }
func (r *remembered) Items() common.Schema                      { return r.items() }
func (r *remembered) WithTypeAndObjectMeta() common.Schema      { return r.asResource() }
func (r *remembered) AdditionalProperties() common.SchemaOrBool { return r.additional() }

type rememberedOrBool struct {
	common.SchemaOrBool
	schema common.Schema
}

func (r rememberedOrBool) Schema() common.Schema { return r.schema }
