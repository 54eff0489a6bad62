package against

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Schemas validates objects against one set of CRDs.
type Schemas struct{ server *dryrun.Server }

// NewSchemas compiles each CRD on first use. A CRD's Source may be nil.
// An empty kubernetesVersion means the newest.
func NewSchemas(crds []crdfile.CRD, kubernetesVersion string) (Schemas, error) {
	server, err := dryrun.New(release.Settings{Version: kubernetesVersion})
	if err != nil {
		return Schemas{}, err
	}
	for _, crd := range crds {
		origin := crd.Name
		if crd.Source != nil {
			origin = fmt.Sprintf("%s:%d", crd.Source.File.Path, crd.Source.Line)
		}
		server.Define(server.Prepare(dryrun.CRD{
			Kind: kindOf(crd), Origin: origin, Trusted: true,
			Content: func() (map[string]any, error) {
				// A typed client leaves apiVersion and kind empty.
				definition := *crd.CustomResourceDefinition
				definition.APIVersion, definition.Kind = manifest.CRDAPIVersion, manifest.CRDKind.Kind
				return runtime.DefaultUnstructuredConverter.ToUnstructured(&definition)
			},
		}))
	}
	return Schemas{server}, nil
}

func kindOf(crd crdfile.CRD) schema.GroupKind {
	return schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
}

// FromCluster turns a stored object into the manifest that would create it again.
func FromCluster(object *unstructured.Unstructured) *manifest.Object {
	content := maps.Clone(object.Object)
	content["metadata"] = map[string]any{"name": object.GetName(), "namespace": object.GetNamespace()}
	return &manifest.Object{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), Content: content,
	}
}

// Validate returns the reasons why an object could not be created, sorted by field.
// Unlike the server, it runs the CEL rules even if the object has schema errors.
// The cause for a kind or version that is not served has no Rule.
func (s Schemas) Validate(ctx context.Context, object *manifest.Object) ([]dryrun.Cause, error) {
	resource, err := s.server.Resource(ctx, object.APIVersion, object.Kind)
	if notServed, ok := errors.AsType[*dryrun.NotServedError](err); ok {
		return []dryrun.Cause{{Field: notServed.Field, Message: notServed.Message}}, nil
	}
	if undefined, ok := errors.AsType[*dryrun.UndefinedError](err); ok && undefined.Cause == nil {
		return []dryrun.Cause{{Field: "kind", Message: undefined.Error()}}, nil
	}
	if err != nil {
		return nil, err
	}
	causes, err := create(ctx, resource, object, nil)
	if err == nil && slices.ContainsFunc(causes, dryrun.Cause.StopsRules) {
		// With the schema errors ignored, the CEL rules run.
		var more []dryrun.Cause
		more, err = create(ctx, resource, object, causes)
		causes = slices.DeleteFunc(append(causes, slices.DeleteFunc(more, isEvaluationError)...), dryrun.Cause.StopsRules)
	}
	for i := range causes {
		if causes[i].Field == "<nil>" { // The server's name for the root of the object.
			causes[i].Field = ""
		}
	}
	slices.SortFunc(causes, func(a, b dryrun.Cause) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(causes), err
}

func create(ctx context.Context, resource *dryrun.Resource, object *manifest.Object, ignored []dryrun.Cause) ([]dryrun.Cause, error) {
	ignore := sets.New(ignored...)
	answer, err := resource.Judge(ctx, dryrun.Request{
		Content: runtime.DeepCopyJSON(object.Content),
		Ignore: func(cause dryrun.Cause) bool {
			// An encrypted value is a placeholder, so only the name of its field can be checked.
			return ignore.Has(cause) || cause.Rule != dryrun.UnknownField && slices.Contains(object.Encrypted, cause.Field)
		},
	})
	return append(answer.Causes, answer.FollowOn...), err
}

// isEvaluationError recognises a CEL rule that could not run. Next to a schema
// error, such as a missing required field, that is only a result of the error.
func isEvaluationError(cause dryrun.Cause) bool {
	return upstream.RuleNotEvaluated(cause.Message)
}
