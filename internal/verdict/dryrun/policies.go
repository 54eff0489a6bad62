package dryrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"
)

// Source returns the manifests of one kind, for the server to take over.
type Source func(kind schema.GroupKind) ([]map[string]any, error)

// Enforce makes the source's Namespaces, ValidatingAdmissionPolicies, bindings
// and parameters apply to later requests. Those that the server refuses do not.
// namespace is where parameters without one go.
func (s *Server) Enforce(ctx context.Context, source Source, namespace string) error {
	loader := loader{s, source, namespace}
	namespaces, err := load[*corev1.Namespace](ctx, loader, namespaceKind.GroupKind())
	if err != nil {
		return err
	}
	definitions, err := load[*validating.Policy](ctx, loader, schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicy"})
	if err != nil {
		return err
	}
	bindings, err := load[*validating.PolicyBinding](ctx, loader, schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding"})
	if err != nil {
		return err
	}
	enforced := &policies{dispatcher: validating.NewDispatcher(administrator, generic.NewPolicyMatcher(matching.NewMatcher(s.namespaces.lister(), nil)))}
	for _, policy := range definitions {
		hook := validating.PolicyHook{Policy: policy, Evaluator: compilePolicy(policy)}
		if err := loader.attachParameters(ctx, &hook); err != nil {
			return err
		}
		for _, binding := range bindings {
			if binding.Spec.PolicyName == policy.Name {
				hook.Bindings = []*validating.PolicyBinding{binding}
				enforced.hooks = append(enforced.hooks, hook)
			}
		}
	}
	for _, namespace := range namespaces {
		if err := s.namespaces.Add(namespace); err != nil {
			return err
		}
	}
	s.policies = enforced
	return nil
}

type loader struct {
	server    *Server
	source    Source
	namespace string
}

// load returns the objects of a kind as the server would store them, by
// namespace and name. Of two with one name, the later wins.
func load[T runtime.Object](ctx context.Context, l loader, kind schema.GroupKind) ([]T, error) {
	manifests, err := l.source(kind)
	if err != nil {
		return nil, err
	}
	stored := map[string]T{}
	for _, content := range manifests {
		resource, err := l.server.Resource(ctx, (&unstructured.Unstructured{Object: content}).GetAPIVersion(), kind.Kind)
		if err != nil {
			continue // it is reported when it is judged
		}
		request := Request{Content: content, Namespace: l.namespace}
		w, err := resource.newWrite(request)
		if err != nil {
			return nil, err
		}
		if w.send(ctx, request); !w.decoded.clean() || len(w.causes) > 0 {
			continue
		}
		external, err := resource.codec.external(w.object)
		if err != nil {
			return nil, err
		}
		if external, ok := external.(T); ok {
			stored[w.namespace+"/"+w.name] = external
		}
	}
	objects := make([]T, 0, len(stored))
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		objects = append(objects, stored[key])
	}
	return objects, nil
}

func (l loader) attachParameters(ctx context.Context, hook *validating.PolicyHook) error {
	wanted := hook.Policy.Spec.ParamKind
	if wanted == nil {
		return nil
	}
	resource, err := l.server.Resource(ctx, wanted.APIVersion, wanted.Kind)
	if err != nil {
		hook.ConfigurationError = fmt.Errorf("failed to find resource referenced by paramKind: '%v'", schema.FromAPIVersionAndKind(wanted.APIVersion, wanted.Kind))
		return nil
	}
	objects, err := load[runtime.Object](ctx, l, resource.kind.GroupKind())
	indexer := cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	for _, object := range objects {
		err = errors.Join(err, indexer.Add(object))
	}
	hook.ParamInformer, hook.ParamScope = parameters{indexer, resource.resource.GroupResource()}, meta.RESTScopeRoot
	if resource.Namespaced() {
		hook.ParamScope = meta.RESTScopeNamespace
	}
	return err
}

// parameters is an informers.GenericInformer over objects at hand.
type parameters struct {
	indexer  cache.Indexer
	resource schema.GroupResource
}

func (p parameters) Informer() cache.SharedIndexInformer { return filledInformer{indexer: p.indexer} }
func (p parameters) Lister() cache.GenericLister {
	return cache.NewGenericLister(p.indexer, p.resource)
}

// policies are the ValidatingAdmissionPolicies in force, one hook for each binding.
type policies struct {
	dispatcher generic.Dispatcher[validating.PolicyHook]
	hooks      []validating.PolicyHook
}

// exempt are the resources that no policy from the API applies to.
var exempt = append(exclusion.Excluded(),
	admissionv1.Resource("validatingadmissionpolicies"), admissionv1.Resource("validatingadmissionpolicybindings"),
	admissionv1.Resource("mutatingadmissionpolicies"), admissionv1.Resource("mutatingadmissionpolicybindings"))

// judge adds every denial to a write, where the server names only the first.
func (p *policies) judge(ctx context.Context, w *write, attributes admission.Attributes) {
	if p == nil || slices.Contains(exempt, w.resource.GroupResource()) {
		return
	}
	for _, hook := range p.hooks {
		recorder := &denialRecorder{Validator: hook.Evaluator}
		hook.Evaluator = recorder
		denials := causesOf(p.dispatcher.Dispatch(ctx, attributes, w.interfaces, []validating.PolicyHook{hook}))
		if len(denials) == 0 {
			continue
		}
		messages := []string{denials[0].Message}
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
