package dryrun

import (
	"context"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"

	"github.com/crdkit/crdkit/internal/system/bug"
)

// Source returns the manifests of one kind. The server does not change them.
type Source func(kind schema.GroupKind) ([]map[string]any, error)

// Enforce makes the source's Namespaces, ValidatingAdmissionPolicies, bindings
// and parameters apply to later requests. Those that the server refuses do not.
// namespace is where parameters without one go.
func (s *Server) Enforce(ctx context.Context, source Source, namespace string) error {
	l := &loader{server: s, source: source, namespace: namespace}
	namespaces, err := load[*corev1.Namespace](ctx, l, namespaceKind)
	if err != nil {
		return err
	}
	policies, err := load[*validating.Policy](ctx, l, schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicy"})
	if err != nil {
		return err
	}
	bindings, err := load[*validating.PolicyBinding](ctx, l, schema.GroupKind{Group: admissionv1.GroupName, Kind: "ValidatingAdmissionPolicyBinding"})
	if err != nil {
		return err
	}
	bindingsOf := map[string][]*validating.PolicyBinding{}
	for _, binding := range bindings {
		bindingsOf[binding.Spec.PolicyName] = append(bindingsOf[binding.Spec.PolicyName], binding)
	}
	var hooks []validating.PolicyHook
	for _, policy := range policies {
		if len(bindingsOf[policy.Name]) == 0 {
			continue
		}
		hook := validating.PolicyHook{Policy: policy, Evaluator: compilePolicy(policy)}
		if err := l.attachParameters(ctx, &hook); err != nil {
			return err
		}
		for _, binding := range bindingsOf[policy.Name] {
			hook.Bindings = []*validating.PolicyBinding{binding}
			hooks = append(hooks, hook)
		}
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, namespace := range namespaces {
		put(&s.enforcedNamespaces, namespace.Name, namespace)
	}
	s.policies = append(hooks, s.policies...)
	return nil
}

type loader struct {
	server    *Server
	source    Source
	namespace string
	// parameters has the objects of each kind that was loaded, for all policies to share.
	parameters map[schema.GroupKind]cache.Indexer
}

// load returns the objects of a kind as the server would store them, by
// namespace and name. Of two with one name, the later wins.
func load[T runtime.Object](ctx context.Context, l *loader, kind schema.GroupKind) ([]T, error) {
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
		key, object, err := resource.store(ctx, Request{Content: runtime.DeepCopyJSON(content), Namespace: l.namespace})
		if err != nil {
			return nil, err
		}
		if object, ok := object.(T); ok {
			stored[key] = object
		}
	}
	objects := make([]T, 0, len(stored))
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		objects = append(objects, stored[key])
	}
	return objects, ctx.Err()
}

// store returns an object as a client would read it back, or nil if the server refuses it.
func (r *Resource) store(ctx context.Context, request Request) (key string, object runtime.Object, err error) {
	defer func() {
		if value := recover(); value != nil {
			_, err = answerPanic(bug.FromPanic(value))
		}
	}()
	w, err := r.newWrite(request)
	if err != nil {
		return "", nil, err
	}
	if w.send(ctx, request); w.decoded.hasErrors() || len(w.causes) > 0 {
		return "", nil, nil
	}
	object, err = r.codec.external(w.object)
	return w.namespace + "/" + w.name, object, err
}

func (l *loader) attachParameters(ctx context.Context, hook *validating.PolicyHook) error {
	wanted := hook.Policy.Spec.ParamKind
	if wanted == nil {
		return nil
	}
	resource, err := l.server.Resource(ctx, wanted.APIVersion, wanted.Kind)
	if err != nil {
		hook.ConfigurationError = fmt.Errorf("failed to find resource referenced by paramKind: '%v'", schema.FromAPIVersionAndKind(wanted.APIVersion, wanted.Kind))
		return nil
	}
	indexer, ok := l.parameters[resource.kind.GroupKind()]
	if !ok {
		objects, err := load[runtime.Object](ctx, l, resource.kind.GroupKind())
		if err != nil {
			return err
		}
		indexer = cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
		for _, object := range objects {
			if err := indexer.Add(object); err != nil {
				return err
			}
		}
		put(&l.parameters, resource.kind.GroupKind(), indexer)
	}
	hook.ParamInformer, hook.ParamScope = parameters{indexer, resource.resource.GroupResource()}, meta.RESTScopeRoot
	if resource.Namespaced() {
		hook.ParamScope = meta.RESTScopeNamespace
	}
	return nil
}

// parameters is an informers.GenericInformer over objects that are already loaded.
type parameters struct {
	indexer  cache.Indexer
	resource schema.GroupResource
}

func (p parameters) Informer() cache.SharedIndexInformer { return syncedInformer{} }
func (p parameters) Lister() cache.GenericLister {
	return cache.NewGenericLister(p.indexer, p.resource)
}

// syncedInformer never runs. Upstream only asks it whether its cache is complete.
type syncedInformer struct{ cache.SharedIndexInformer }

func (syncedInformer) HasSynced() bool { return true }

// exempt are the resources that no policy from the API applies to.
var exempt = append(exclusion.Excluded(),
	admissionv1.Resource("validatingadmissionpolicies"), admissionv1.Resource("validatingadmissionpolicybindings"),
	admissionv1.Resource("mutatingadmissionpolicies"), admissionv1.Resource("mutatingadmissionpolicybindings"))

// runPolicies adds every denial to a write, where the server names only the first.
func (w *write) runPolicies(ctx context.Context, attributes admission.Attributes) {
	var hooks []validating.PolicyHook
	for server := range w.server.lineage() {
		hooks = append(hooks, server.policies...)
	}
	if len(hooks) == 0 || slices.Contains(exempt, w.resource.GroupResource()) {
		return
	}
	dispatcher := validating.NewDispatcher(administrator, generic.NewPolicyMatcher(matching.NewMatcher(namespaceLister{w.server, true}, nil)))
	seen := sets.New[string]()
	for _, hook := range hooks {
		// A binding replaces an older one of its name, which comes later in the list.
		if seen.Has(hook.Bindings[0].Name) {
			continue
		}
		seen.Insert(hook.Bindings[0].Name)
		recorder := &denialRecorder{Validator: hook.Evaluator}
		hook.Evaluator = recorder
		err := dispatcher.Dispatch(ctx, attributes, w.interfaces, []validating.PolicyHook{hook})
		if err == nil {
			continue
		}
		if w.firstErr == nil {
			w.firstErr = err
		}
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
