package dryrun

import (
	"maps"
	"reflect"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	"github.com/crdkit/crdkit/internal/verdict/fastpath"
)

// customCodec decodes a custom resource by its schema.
type customCodec struct {
	structural *structuralschema.Structural
	// defaults and extensions are the parts of it that some passes need.
	defaults, extensions *structuralschema.Structural
	hasEmbedded          bool
}

func newCustomCodec(structural *structuralschema.Structural) customCodec {
	return customCodec{structural, fastpath.OnlyDefaults(structural), fastpath.OnlyExtensions(structural), fastpath.HasEmbeddedResources(structural)}
}

// coerce takes the steps of upstream's unstructuredSchemaCoercer. It works on a copy if
// there are unknown fields, so that the caller can still read their values.
func (c customCodec) coerce(content map[string]any) (coerced map[string]any, unknown []string, err error) {
	var meta *metav1.ObjectMeta
	if !fastpath.HasPlainMetadata(content) {
		if meta, _, unknown, err = objectmeta.GetObjectMetaWithOptions(content, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true}); err != nil {
			return nil, nil, err
		}
	}
	if len(unknown) > 0 || !fastpath.NothingToPrune(content, c.structural) {
		content = runtime.DeepCopyJSON(content)
		unknown = append(unknown, pruning.PruneWithOptions(content, c.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(content, c.structural)
	if c.hasEmbedded {
		// An error leaves some embedded resources coerced, which would hide their unknown fields from a second attempt.
		content = runtime.DeepCopyJSON(content)
		fieldErr, embedded := objectmeta.CoerceWithOptions(nil, content, c.extensions, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
		if unknown = append(unknown, embedded...); fieldErr != nil {
			return nil, nil, fieldErr
		}
	}
	if meta != nil {
		err = objectmeta.SetObjectMeta(content, meta)
	}
	return content, unknown, err
}

func (c customCodec) decode(content map[string]any) (runtime.Object, []string, error) {
	content, unknown, err := c.coerce(content)
	if err != nil {
		return nil, nil, err
	}
	object := &unstructured.Unstructured{Object: content}
	c.Default(object)
	return object, unknown, nil
}

// Default makes the codec a runtime.ObjectDefaulter.
func (c customCodec) Default(object runtime.Object) {
	if object, ok := object.(runtime.Unstructured); ok {
		defaulting.Default(object.UnstructuredContent(), c.defaults)
	}
}

func (c customCodec) probe(part map[string]any) error {
	_, _, err := c.coerce(runtime.DeepCopyJSON(part))
	return err
}

func (customCodec) external(object runtime.Object) (runtime.Object, error) { return object, nil }

func (customCodec) merge(previous, wanted, live []byte) ([]byte, error) {
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(previous, wanted, live)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(live, patch)
}

func (c customCodec) fieldsAt(path []step) []string {
	s := c.structural
	for i, step := range path {
		property, declared := s.Properties[step.key]
		switch {
		case step.key == "metadata" && (i == 0 || s.XEmbeddedResource):
			return goFieldsAt(reflect.TypeFor[metav1.ObjectMeta](), path[i+1:])
		case step.inList && s.Items != nil:
			s = s.Items
		case declared:
			s = &property
		case s.AdditionalProperties != nil && s.AdditionalProperties.Structural != nil:
			s = s.AdditionalProperties.Structural
		default:
			return nil
		}
	}
	return slices.Collect(maps.Keys(s.Properties))
}
