package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"
)

// exempt are the resources that no policy from the API applies to.
var exempt = append(exclusion.Excluded(),
	admissionv1.Resource("validatingadmissionpolicies"), admissionv1.Resource("validatingadmissionpolicybindings"),
	admissionv1.Resource("mutatingadmissionpolicies"), admissionv1.Resource("mutatingadmissionpolicybindings"))

func (w *write) policyMatcher() *matching.Matcher {
	return matching.NewMatcher(namespaceLister{w.server, true}, nil)
}

// runMutatingPolicies stops the write at an error, since what the policies would have made of the object is then unknown.
func (w *write) runMutatingPolicies(ctx context.Context, attributes admission.Attributes) error {
	hooks := w.server.enforced().mutating
	if len(hooks) == 0 || slices.Contains(exempt, w.resource.GroupResource()) {
		return nil
	}
	dispatcher := mutating.NewDispatcher(administrator, w.policyMatcher(), typeConverters{ctx, w.server})
	if err := dispatcher.Dispatch(ctx, attributes, w.interfaces, hooks); err != nil {
		w.validated = true
		return mutationError{err}
	}
	return nil
}

// mutationError is the failure of a MutatingAdmissionPolicy.
type mutationError struct{ error }

func (e mutationError) Unwrap() error { return e.error }

// typeConverters gives mutations the models that server-side apply merges by.
type typeConverters struct {
	ctx    context.Context
	server *Server
}

func (typeConverters) Run(context.Context) {}

// GetTypeConverter returns nil if there is no model, which the dispatcher reports.
func (t typeConverters) GetTypeConverter(kind schema.GroupVersionKind) managedfields.TypeConverter {
	resource, err := t.server.Resource(t.ctx, kind.GroupVersion().String(), kind.Kind)
	if err != nil {
		return nil
	}
	types, err := resource.types()
	if err != nil {
		return nil
	}
	return types
}

// runValidatingPolicies adds every denial to a write, where the server names only the first.
func (w *write) runValidatingPolicies(ctx context.Context, attributes admission.Attributes) {
	hooks := w.server.enforced().validating
	if len(hooks) == 0 || slices.Contains(exempt, w.resource.GroupResource()) {
		return
	}
	dispatcher := validating.NewDispatcher(administrator, generic.NewPolicyMatcher(w.policyMatcher()))
	for _, hook := range hooks {
		recorder := &denialRecorder{Validator: hook.Evaluator}
		hook.Evaluator = recorder
		err := dispatcher.Dispatch(ctx, attributes, w.interfaces, []validating.PolicyHook{hook})
		if err == nil {
			continue
		}
		w.firstErr = cmp.Or(w.firstErr, err)
		messages := []string{causesOf(err)[0].Message}
		if slices.Contains(hook.Bindings[0].Spec.ValidationActions, admissionv1.Deny) {
			for _, denial := range recorder.denials {
				messages = append(messages, fmt.Sprintf("ValidatingAdmissionPolicy '%s' with binding '%s' denied request: %s", hook.Policy.Name, hook.Bindings[0].Name, denial))
			}
		}
		slices.Sort(messages)
		for _, message := range slices.Compact(messages) {
			w.causes = append(w.causes, Cause{Rule: Policy, Message: message})
		}
	}
}

type denialRecorder struct {
	validating.Validator
	denials []string
}

func (r *denialRecorder) Validate(ctx context.Context, resource schema.GroupVersionResource, attributes *admission.VersionedAttributes, parameters runtime.Object,
	namespace *corev1.Namespace, budget int64, authz authorizer.UnconditionalAuthorizer,
) validating.ValidateResult {
	result := r.Validator.Validate(ctx, resource, attributes, parameters, namespace, budget, authz)
	for _, decision := range result.Decisions {
		if decision.Action == validating.ActionDeny {
			r.denials = append(r.denials, decision.Message)
		}
	}
	return result
}
