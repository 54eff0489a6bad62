package fastpath

import (
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

// NothingToPrune is true only if upstream's pruning would leave a custom resource as
// it is. Unlike pruning, it neither changes the object nor allocates.
func NothingToPrune(object map[string]any, root *schema.Structural) bool {
	level := *root
	level.XEmbeddedResource = true
	return isDeclared(object, level, false)
}

func isDeclared(value any, level schema.Structural, preservesUnknown bool) bool {
	preservesUnknown = preservesUnknown || level.XPreserveUnknownFields
	switch value := value.(type) {
	case []any:
		var items schema.Structural
		if level.Items != nil {
			items = *level.Items
		}
		for _, item := range value {
			if !isDeclared(item, items, preservesUnknown) {
				return false
			}
		}
	case map[string]any:
		for name, field := range value {
			child, isProperty := level.Properties[name]
			switch {
			case level.XEmbeddedResource && schemawalk.IsResourceField(name):
				continue
			case isProperty:
			case level.AdditionalProperties != nil:
				if level.AdditionalProperties.Structural != nil {
					child = *level.AdditionalProperties.Structural
				}
			case preservesUnknown:
				continue
			default:
				return false
			}
			if !isDeclared(field, child, false) {
				return false
			}
		}
	}
	return true
}
