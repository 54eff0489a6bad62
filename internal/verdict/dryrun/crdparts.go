package dryrun

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// splitSchemas decodes a CRD without its versions' schemas. They are nearly all of it,
// so each is decoded only when its version is used. It changes content.
func splitSchemas(content map[string]any) (crd *apiextensionsv1.CustomResourceDefinition, schemas map[int]any, err error) {
	schemas = map[int]any{}
	found, _, _ := unstructured.NestedFieldNoCopy(content, "spec", "versions")
	versions, _ := found.([]any)
	for i, version := range versions {
		if version, ok := version.(map[string]any); ok {
			schemas[i] = version["schema"]
			delete(version, "schema")
		}
	}
	crd = new(apiextensionsv1.CustomResourceDefinition)
	return crd, schemas, decodeInto(content, crd)
}

// withSchema is a copy of the CRD in which one version has its schema back.
func withSchema(crd *apiextensionsv1.CustomResourceDefinition, version int, schema any) (*apiextensionsv1.CustomResourceDefinition, error) {
	if schema, ok := schema.(map[string]any); ok {
		dropDescriptions(schema["openAPIV3Schema"])
	}
	crd = crd.DeepCopy()
	return crd, decodeInto(schema, &crd.Spec.Versions[version].Schema)
}

// dropDescriptions removes most of a schema's text, which costs time to decode.
func dropDescriptions(schema any) {
	node, ok := schema.(map[string]any)
	if !ok {
		return
	}
	if _, isText := node["description"].(string); isText {
		delete(node, "description")
	}
	dropDescriptions(node["items"])
	dropDescriptions(node["additionalProperties"])
	properties, _ := node["properties"].(map[string]any)
	for name, property := range properties {
		if name != "metadata" { // the server refuses a description there
			dropDescriptions(property)
		}
	}
}

func decodeInto[T any](content any, target *T) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, target)
}
