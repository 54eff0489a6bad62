package generate

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
)

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func hasJSONOption(field reflect.StructField, option string) bool {
	return slices.Contains(strings.Split(field.Tag.Get("json"), ",")[1:], option)
}

func isInline(field reflect.StructField) bool {
	return field.Anonymous && jsonName(field) == "" && embedsStruct(field)
}

func embedsStruct(field reflect.StructField) bool {
	t := field.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return field.Anonymous && t.Kind() == reflect.Struct
}

// addField adds one field of the struct owner to its schema, parent.
func (w walker) addField(parent *props, owner reflect.Type, field reflect.StructField, at fieldPath) error {
	at.goPath += "." + field.Name
	jsonTag, tagged := field.Tag.Lookup("json")
	if jsonTag == "-" {
		return nil
	}
	if !field.IsExported() && !embedsStruct(field) {
		if tagged {
			return at.errorf("the field has a json tag, but is not exported")
		}
		return nil
	}
	given, err := parseTags(fieldTag(owner, field))
	name := jsonName(field)
	switch {
	case err != nil:
		return at.errorf("%w", err)
	case !tagged:
		return at.errorf(`the field has no json tag; json:"-" leaves it out`)
	case isInline(field):
		return w.addInline(parent, field, given, at)
	case name == "":
		return at.errorf("the json tag has no name, and only an embedded struct can be inline")
	case hasJSONOption(field, "string"):
		return at.errorf(`Kubernetes does not support the json option "string"`)
	}
	at.jsonPath += "." + strings.ReplaceAll(name, ".", `\.`)
	schema, err := w.schemaOf(field.Type, at)
	if err != nil {
		return err
	}
	schema.Description = cmp.Or(upstreamDocs(owner)[name], schema.Description)
	if err := w.applyFieldTags(&schema, field, given, at); err != nil {
		return at.errorf("%w", err)
	}
	required, err := given.flag("required", !hasJSONOption(field, "omitempty") && !hasJSONOption(field, "omitzero"))
	if err != nil {
		return at.errorf("%w", err)
	}
	if required {
		parent.Required = append(parent.Required, name)
	}
	return addProperty(parent, name, schema, at)
}

func (w walker) applyFieldTags(schema *props, field reflect.StructField, given tags, at fieldPath) error {
	for _, key := range given.keys() {
		if at.jsonPath == ".metadata" && key != "required" {
			return given.wrapError(key, errors.New("the object's metadata takes no tags; put it on TypeMeta"))
		}
		if isKindTag(key) {
			return given.wrapError(key, errors.New("it belongs on the embedded metav1.TypeMeta"))
		}
	}
	if err := constrain(schema, field.Type, given); err != nil {
		return err
	}
	return addReferences(w.version, schema, given, at)
}

// addInline lifts an embedded struct's fields and rules into its parent.
func (w walker) addInline(parent *props, field reflect.StructField, given tags, at fieldPath) error {
	for _, key := range given.keys() {
		switch {
		case ruleTag().MatchString(key):
		case field.Type != typeMetaType:
			return at.errorf("%w", given.wrapError(key, errors.New("an inline struct takes only rules")))
		case key == "description":
			parent.Description = given[key]
		case !isKindTag(key):
			return at.errorf("%w", given.wrapError(key, errors.New("it belongs on a field, not on TypeMeta")))
		}
	}
	embedded, err := w.schemaOf(field.Type, at)
	if err != nil {
		return err
	}
	if _, known := knownSchema(field.Type); known || embedded.Type != "object" {
		return at.errorf("%s cannot be inline; give it a name in the json tag", field.Type)
	}
	if err := addRules(&embedded, given); err != nil {
		return at.errorf("%w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(embedded.Properties)) {
		if err := addProperty(parent, name, embedded.Properties[name], at); err != nil {
			return err
		}
	}
	parent.Required = append(parent.Required, embedded.Required...)
	parent.XValidations = append(parent.XValidations, embedded.XValidations...)
	if isUpstream(field.Type) {
		parent.XMapType = cmp.Or(parent.XMapType, embedded.XMapType)
	}
	return nil
}

func addProperty(parent *props, name string, schema props, at fieldPath) error {
	if _, taken := parent.Properties[name]; taken {
		return at.errorf("another field has the JSON name %q", name)
	}
	if parent.Properties == nil {
		parent.Properties = map[string]props{}
	}
	parent.Properties[name] = schema
	return nil
}
