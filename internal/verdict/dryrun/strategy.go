package dryrun

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/crdkit/crdkit/internal/text/upstream"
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
	// blankRule has one blank CEL rule in the place of all. It shows cheaply whether an object's other errors stop the rules.
	blankRule func() strategy
	// fullValidator compiles all CEL rules. It is only needed to report that one fails, or for an update.
	fullValidator func() strategy
}

func (s fastStrategy) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	errs := s.strategy.Validate(ctx, object)
	if len(errs) > 0 && s.rules.Exist() {
		if stopped := s.blankRule().Validate(ctx, object); slices.ContainsFunc(stopped, func(err *field.Error) bool { return upstream.RulesNotChecked(err.Detail) }) {
			return stopped
		}
	}
	if s.rules.Hold(object.(*unstructured.Unstructured).Object) {
		return errs
	}
	return s.fullValidator().Validate(ctx, object)
}

func (s fastStrategy) ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList {
	return s.fullValidator().ValidateUpdate(ctx, object, old)
}
