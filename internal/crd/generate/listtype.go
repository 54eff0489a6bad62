package generate

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
)

// checkListType repeats the server's checks of list types, so that the error can name the tags.
func checkListType(schema *props) error {
	listType := ptr.Deref(schema.XListType, "atomic")
	if (listType == "map") != (len(schema.XListMapKeys) > 0) {
		return errors.New(`listType:"map" and listMapKeys go together`)
	}
	if listType == "atomic" {
		return nil
	}
	items := schema.Items.Schema
	if items.Nullable {
		return fmt.Errorf("the items of listType:%q cannot be nullable", listType)
	}
	if listType == "set" {
		if items.Type == "object" && ptr.Deref(items.XMapType, "granular") != "atomic" || ptr.Deref(items.XListType, "atomic") != "atomic" {
			return errors.New(`the items of listType:"set" must be scalars or atomic`)
		}
		return nil
	}
	for i, name := range schema.XListMapKeys {
		key, ok := items.Properties[name]
		switch {
		case !ok:
			return fmt.Errorf("listMapKeys: the items have no field %q", name)
		case slices.Contains(schema.XListMapKeys[:i], name):
			return fmt.Errorf("listMapKeys: %q is given twice", name)
		case key.Type == "object" || key.Type == "array" || key.Nullable:
			return fmt.Errorf("listMapKeys: %q must be a scalar that is not nullable", name)
		case key.Default == nil && !slices.Contains(items.Required, name):
			return fmt.Errorf("listMapKeys: %q must be required or have a default", name)
		}
	}
	return nil
}
