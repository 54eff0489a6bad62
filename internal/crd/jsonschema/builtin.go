package jsonschema

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

// openModels look like empty structs, but hold any JSON.
var openModels = []string{runtime.RawExtension{}.OpenAPIModelName(), metav1.FieldsV1{}.OpenAPIModelName()}

// builtIn converts upstream's models for one file. The server decodes them
// into Go types, so null means the same as an absent field.
type builtIn struct {
	models map[string]*spec.Schema
	// expanding holds the models above the current one. A recursive model goes into definitions.
	expanding   []string
	definitions map[string]*node
	// discarded is set under a status, which the server decodes and then discards.
	discarded bool
}

func builtInRoot(models map[string]*spec.Schema, name string) (*node, error) {
	b := builtIn{models: models, definitions: map[string]*node{}}
	root, err := b.model(name)
	if err != nil {
		return nil, err
	}
	root.Definitions = b.definitions
	return root, nil
}

func objectMeta(server *dryrun.Server) (*node, error) {
	name := metav1.ObjectMeta{}.OpenAPIModelName()
	models, err := server.Models(name)
	if err != nil {
		return nil, err
	}
	metadata, err := builtInRoot(models, name)
	if err != nil {
		return nil, err
	}
	metadata.allowNull()
	return metadata, nil
}

func (b builtIn) model(name string) (*node, error) {
	model, ok := b.models[name]
	switch {
	case !ok:
		return nil, fmt.Errorf("no OpenAPI model is named %s", name)
	case slices.Contains(openModels, name):
		return &node{Description: model.Description}, nil
	case slices.Contains(b.expanding, name):
		b.definitions[name] = nil
		return &node{Ref: "#/definitions/" + name}, nil
	}
	b.expanding = append(slices.Clip(b.expanding), name)
	n, err := b.convert(model)
	if err != nil {
		return nil, err
	}
	for _, field := range requiredFields[name] {
		if property := n.Properties[field]; property != nil && !b.discarded {
			n.require(field)
			property.Type = slices.DeleteFunc(property.Type, func(name string) bool { return name == "null" })
		}
	}
	if _, recursive := b.definitions[name]; recursive {
		n.allowNull()
		b.definitions[name] = n
		return &node{Ref: "#/definitions/" + name}, nil
	}
	return n, nil
}

func (b builtIn) convert(s *spec.Schema) (n *node, err error) {
	if name := referenced(s); name != "" {
		if n, err = b.model(name); err != nil {
			return nil, err
		}
		n.Description = cmp.Or(s.Description, n.Description)
		return n, nil
	}
	n = &node{Description: s.Description, Type: slices.Clone(s.Type)}
	for _, alternative := range s.OneOf { // Quantities and int-or-string.
		n.Type = append(n.Type, alternative.Type...)
	}
	switch s.Format {
	case "byte": // Go reads bytes from a list of numbers as well as from base64.
		n.Type, n.Items = append(n.Type, "array"), &node{Type: types{"integer", "null"}}
	case "int32":
		n.Minimum, n.Maximum = new(float64(math.MinInt32)), new(float64(math.MaxInt32))
	}
	if len(s.Enum) > 0 && !b.discarded {
		n.Enum = slices.Clone(s.Enum)
		// The empty string is Go's way to leave a field out.
		if !slices.Contains(n.Enum, "") {
			n.Enum = append(n.Enum, "")
		}
	}
	if s.Items != nil && s.Items.Schema != nil {
		if n.Items, err = b.nullable(s.Items.Schema); err != nil {
			return nil, err
		}
	}
	for name, property := range s.Properties {
		below := b
		below.discarded = b.discarded || name == "status"
		converted, err := below.nullable(&property)
		if err != nil {
			return nil, err
		}
		n.setProperty(name, converted)
	}
	if other := s.AdditionalProperties; other != nil && other.Schema != nil {
		n.AdditionalProperties, err = b.nullable(other.Schema)
	} else if other == nil && s.Type.Contains("object") {
		n.AdditionalProperties = false
	}
	return n, err
}

func (b builtIn) nullable(s *spec.Schema) (*node, error) {
	n, err := b.convert(s)
	if err != nil {
		return nil, err
	}
	n.allowNull()
	return n, nil
}

// referenced names the model that s stands for. A reference with a description is wrapped in allOf.
func referenced(s *spec.Schema) string {
	if len(s.AllOf) == 1 {
		s = &s.AllOf[0]
	}
	if ref := s.Ref.String(); ref != "" {
		return path.Base(ref)
	}
	return ""
}
