package generate

import (
	"errors"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// addReferences applies the tags that make a field a printer column, selectable, or part of /scale.
func addReferences(version *apiextensionsv1.CustomResourceDefinitionVersion, schema *props, given tags, at fieldPath) error {
	for _, key := range referenceTags {
		value, ok := given[key]
		var err error
		switch {
		case !ok:
		case at.repeated:
			err = errors.New("a field inside a list or map has no single path")
		case key == "column":
			err = addColumn(version, value, columnType(schema), at.jsonPath)
		case key == "selectable":
			err = addSelectable(version, schema, value, at.jsonPath)
		case key == "scale":
			err = addScalePart(version, schema, value, at.jsonPath)
		}
		if err != nil {
			return given.wrapError(key, err)
		}
	}
	return nil
}

func addSelectable(version *apiextensionsv1.CustomResourceDefinitionVersion, schema *props, value, path string) error {
	if selectable, err := parseBool(value); !selectable {
		return err
	}
	if err := needType(schema, "string", "integer", "boolean"); err != nil {
		return err
	}
	if len(version.SelectableFields) == 8 {
		return errors.New("a version may have at most 8 selectable fields")
	}
	version.SelectableFields = append(version.SelectableFields, apiextensionsv1.SelectableField{JSONPath: path})
	return nil
}

func addScalePart(version *apiextensionsv1.CustomResourceDefinitionVersion, schema *props, part, path string) error {
	if subresources(version).Scale == nil {
		version.Subresources.Scale = &apiextensionsv1.CustomResourceSubresourceScale{}
	}
	scale := version.Subresources.Scale
	var target *string
	wantedType, parents := "integer", []string{"spec", "status"}
	switch part {
	case "specReplicas":
		target, parents = &scale.SpecReplicasPath, []string{"spec"}
	case "statusReplicas":
		target, parents = &scale.StatusReplicasPath, []string{"status"}
	case "labelSelector":
		if scale.LabelSelectorPath == nil {
			scale.LabelSelectorPath = new(string)
		}
		target, wantedType = scale.LabelSelectorPath, "string"
	default:
		return oneOf(part, "specReplicas", "statusReplicas", "labelSelector")
	}
	if *target != "" {
		return fmt.Errorf("%s already has this tag", *target)
	}
	if parent, _, nested := strings.Cut(path[1:], "."); !nested || oneOf(parent, parents...) != nil {
		return fmt.Errorf("the field must be under %s", strings.Join(parents, " or "))
	}
	*target = path
	return needType(schema, wantedType)
}

func checkScale(version *apiextensionsv1.CustomResourceDefinitionVersion) error {
	if version.Subresources == nil || version.Subresources.Scale == nil {
		return nil
	}
	if scale := version.Subresources.Scale; scale.SpecReplicasPath == "" || scale.StatusReplicasPath == "" {
		return errors.New(`the scale subresource needs both a field with scale:"specReplicas" and one with scale:"statusReplicas"`)
	}
	return nil
}
