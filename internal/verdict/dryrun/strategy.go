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

// quickStrategy accepts what the fast path can, and asks upstream about the rest.
type quickStrategy struct {
	// strategy checks all but the CEL rules, and only on a create.
	strategy
	rules *fastpath.Rules
	// whole compiles every rule, which a run with no fault is spared.
	whole func() strategy
}

func (s quickStrategy) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	if len(s.strategy.Validate(ctx, object)) == 0 && s.rules.Hold(object.(*unstructured.Unstructured).Object) {
		return nil
	}
	return s.whole().Validate(ctx, object)
}

func (s quickStrategy) ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList {
	return s.whole().ValidateUpdate(ctx, object, old)
}
