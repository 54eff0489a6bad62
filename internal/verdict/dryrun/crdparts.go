package dryrun

import (
	"context"
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdkit/crdkit/internal/verdict/fastpath"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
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

// skipUnchangedSchemas takes the schemas out of an update that changes nothing in a valid CRD.
// The update would decode, merge and validate them several times, and could find nothing wrong in them.
func (w *write) skipUnchangedSchemas(ctx context.Context, request *Request) {
	if w.kind != manifest.CRDKind || w.server.enforced() != nothingEnforced || !reflect.DeepEqual(request.Previous, request.Content) {
		return
	}
	create, err := w.Judge(ctx, Request{Content: runtime.DeepCopyJSON(request.Content), ServerSide: request.ServerSide})
	if err != nil || len(create.Causes)+len(create.FollowOn) > 0 {
		return
	}
	outline := runtime.DeepCopyJSON(request.Content)
	versions, _, _ := unstructured.NestedFieldNoCopy(outline, "spec", "versions")
	for _, version := range children(versions) {
		if version, ok := version.(map[string]any); ok {
			version["schema"] = map[string]any{"openAPIV3Schema": map[string]any{"type": "object"}}
			delete(version, "selectableFields") // they must be in the schema
		}
	}
	request.Previous, request.Content = outline, runtime.DeepCopyJSON(outline)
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

// decodeInto fills a zero value.
func decodeInto[T any](content any, target *T) error {
	if decoded := new(T); fastpath.Decode(content, decoded) {
		*target = *decoded
		return nil
	}
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, target)
}
