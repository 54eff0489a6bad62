package dryrun

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/crdkit/crdkit/internal/verdict/fastpath"
)

// strategy is upstream's, for creates and updates of a custom resource.
type strategy interface {
	rest.RESTCreateStrategy
	rest.RESTUpdateStrategy
}

// fastStrategy accepts what the fast path can, and asks upstream about the rest.
type fastStrategy struct {
	// strategy checks everything except the CEL rules. It only validates creates.
	strategy
	rules *fastpath.Rules
	// fullValidator compiles all CEL rules. It is only needed to report an error, or for an update.
	fullValidator func() strategy
}

func (s fastStrategy) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	if len(s.strategy.Validate(ctx, object)) == 0 && s.rules.Hold(object.(*unstructured.Unstructured).Object) {
		return nil
	}
	return s.fullValidator().Validate(ctx, object)
}

func (s fastStrategy) ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList {
	return s.fullValidator().ValidateUpdate(ctx, object, old)
}
