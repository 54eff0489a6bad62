package generate

import (
	"fmt"
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// buildVersion also returns the tags on the type's TypeMeta.
func buildVersion(name string, root reflect.Type) (apiextensionsv1.CustomResourceDefinitionVersion, tags, error) {
	version := apiextensionsv1.CustomResourceDefinitionVersion{Name: name, Served: true}
	top := fieldPath{goPath: root.Name()}
	typeMeta, ok := root.FieldByName("TypeMeta")
	if !ok || len(typeMeta.Index) != 1 || typeMeta.Type != typeMetaType || !isInline(typeMeta) {
		return version, nil, top.errorf("a custom resource must embed metav1.TypeMeta with `json:\",inline\"`")
	}
	walk := walker{version: &version, open: map[reflect.Type]bool{}}
	schema, err := walk.schemaOf(root, top)
	if err != nil {
		return version, nil, err
	}
	if metadata, ok := root.FieldByName("ObjectMeta"); !ok || metadata.Type != objectMetaType || jsonName(metadata) != "metadata" || schema.Type != "object" {
		return version, nil, top.errorf("a custom resource must embed metav1.ObjectMeta with `json:\"metadata,omitempty\"`")
	}
	// The server has its own schema for an object's metadata, and refuses another.
	schema.Properties["metadata"] = props{Type: "object"}
	version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schema}

	if status, ok := schema.Properties["status"]; ok && status.Type == "object" {
		subresources(&version).Status = &apiextensionsv1.CustomResourceSubresourceStatus{}
	}
	if err := checkScale(&version); err != nil {
		return version, nil, top.errorf("%w", err)
	}
	kindTags, err := parseTags(typeMeta.Tag)
	if err == nil {
		err = applyVersionTags(&version, kindTags)
	}
	if err != nil {
		return version, nil, fmt.Errorf("%s.TypeMeta: %w", top.goPath, err)
	}
	return version, kindTags, nil
}

func applyVersionTags(version *apiextensionsv1.CustomResourceDefinitionVersion, given tags) (err error) {
	if version.Storage, err = given.flag("storage", false); err != nil {
		return err
	}
	if text := given["deprecated"]; text != "" && text != "false" {
		version.Deprecated = true
		if text != "true" {
			version.DeprecationWarning = &text
		}
		if len(text) > 256 {
			return given.wrapError("deprecated", fmt.Errorf("the warning has %d bytes, and the limit is 256", len(text)))
		}
	}
	if err := addListedColumns(version, given["columns"]); err != nil {
		return given.wrapError("columns", err)
	}
	addAgeColumn(version)
	return nil
}

func subresources(version *apiextensionsv1.CustomResourceDefinitionVersion) *apiextensionsv1.CustomResourceSubresources {
	if version.Subresources == nil {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{}
	}
	return version.Subresources
}
