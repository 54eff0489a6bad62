package fastpath

import (
	"sync"

	"k8s.io/apiserver/pkg/cel/common"
)

// cachedSchema is a schema that builds its children once. Upstream's schema copies all
// properties of an object each time that a rule reads one field.
type cachedSchema struct {
	common.Schema
	properties        func() map[string]common.Schema
	items, asResource func() common.Schema
	additional        func() common.SchemaOrBool
}

func cacheChildren(schema common.Schema) common.Schema {
	if schema == nil {
		return nil
	}
	return &cachedSchema{
		Schema: schema,
		properties: sync.OnceValue(func() map[string]common.Schema {
			properties := schema.Properties()
			for name, property := range properties {
				properties[name] = cacheChildren(property)
			}
			return properties
		}),
		items:      sync.OnceValue(func() common.Schema { return cacheChildren(schema.Items()) }),
		asResource: sync.OnceValue(func() common.Schema { return cacheChildren(schema.WithTypeAndObjectMeta()) }),
		additional: sync.OnceValue(func() common.SchemaOrBool {
			if additional := schema.AdditionalProperties(); additional != nil {
				return cachedOrBool{additional, cacheChildren(additional.Schema())}
			}
			return nil
		}),
	}
}

func (c *cachedSchema) Properties() map[string]common.Schema      { return c.properties() }
func (c *cachedSchema) Items() common.Schema                      { return c.items() }
func (c *cachedSchema) WithTypeAndObjectMeta() common.Schema      { return c.asResource() }
func (c *cachedSchema) AdditionalProperties() common.SchemaOrBool { return c.additional() }

type cachedOrBool struct {
	common.SchemaOrBool
	schema common.Schema
}

func (c cachedOrBool) Schema() common.Schema { return c.schema }
