package dryrun

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/client-go/tools/cache"

	"github.com/crdkit/crdkit/internal/system/bug"
)

// Source returns the manifests of one kind. The server does not change them.
type Source func(kind schema.GroupKind) ([]map[string]any, error)

// EnforcedKinds are those that Enforce asks its source for, besides the policies' parameters.
var EnforcedKinds = []string{
	"Namespace", "LimitRange", "PriorityClass", "RuntimeClass",
	"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
}

// enforced is what admission knows of one cluster. It never changes.
type enforced struct {
	namespaces map[string]*corev1.Namespace
	// limits are by namespace.
	limits map[string][]corev1.LimitRange
	// priorities is nil if the cluster has only Kubernetes' own classes.
	priorities *priorityClasses
	runtimes   map[string]*nodev1.RuntimeClass
	// mutating and validating have one hook for each binding.
	mutating   []mutating.PolicyHook
	validating []validating.PolicyHook
}

var nothingEnforced = new(enforced)

// enforced is that of s, or else of its nearest ancestor.
func (s *Server) enforced() *enforced {
	for ; s != nil; s = s.parent {
		if e := s.ownEnforced.Load(); e != nil {
			return e
		}
	}
	return nothingEnforced
}

// Enforce makes admission see the source's EnforcedKinds and parameters in later requests,
// in place of any earlier ones. It leaves out those that the server refuses.
// namespace is where objects without one go.
func (s *Server) Enforce(ctx context.Context, source Source, namespace string) error {
	l := &loader{server: s, source: source, namespace: namespace, shared: &s.loaded}
	if s.parent != nil {
		l.shared = &s.parent.loaded
	}
	e := &enforced{mutating: loadMutatingPolicies(ctx, l), validating: loadValidatingPolicies(ctx, l)}
	for _, namespace := range load[*corev1.Namespace](ctx, l, namespaceKind) {
		put(&e.namespaces, namespace.Name, namespace)
	}
	for _, limit := range load[*corev1.LimitRange](ctx, l, schema.GroupKind{Kind: "LimitRange"}) {
		put(&e.limits, limit.Namespace, append(e.limits[limit.Namespace], *limit))
	}
	for _, class := range load[*nodev1.RuntimeClass](ctx, l, schema.GroupKind{Group: nodev1.GroupName, Kind: "RuntimeClass"}) {
		put(&e.runtimes, class.Name, class)
	}
	if classes := load[*schedulingv1.PriorityClass](ctx, l, schema.GroupKind{Group: schedulingv1.GroupName, Kind: "PriorityClass"}); len(classes) > 0 {
		e.priorities, l.err = newPriorityClasses(classes)
	}
	if l.err != nil {
		return l.err
	}
	s.ownEnforced.Store(e)
	return ctx.Err()
}

// loader reads one cluster's objects. After an error it finds no more.
type loader struct {
	server    *Server
	source    Source
	namespace string
	shared    *loaded
	// parameters has the objects of each kind that was loaded, for all policies to share.
	parameters map[schema.GroupKind]cache.Indexer
	err        error
}

// loaded is the work that the forks of one server share, since clusters often have equal policies.
type loaded struct {
	// objects has a runtime.Object for each manifestKey, or nil if the server refuses it.
	objects sync.Map
	// evaluators has the compiled form of each policy in objects.
	evaluators sync.Map
}

type manifestKey struct {
	endpoint  *endpoint
	namespace string
	content   [sha256.Size]byte
}

// load returns the objects of a kind as the server would store them, in the source's
// order. Of two with one name, the later replaces the earlier.
func load[T runtime.Object](ctx context.Context, l *loader, kind schema.GroupKind) (objects []T) {
	if l.err != nil {
		return nil
	}
	var manifests []map[string]any
	if manifests, l.err = l.source(kind); l.err != nil {
		return nil
	}
	places := map[cache.ObjectName]int{}
	for _, content := range manifests {
		var stored runtime.Object
		if stored, l.err = l.store(ctx, content); l.err != nil {
			return nil
		}
		object, ok := stored.(T)
		if !ok {
			continue
		}
		var name cache.ObjectName
		if name, l.err = cache.ObjectToName(object); l.err != nil {
			return nil
		}
		if i, ok := places[name]; ok {
			objects[i] = object
		} else {
			places[name], objects = len(objects), append(objects, object)
		}
	}
	return objects
}

// store returns nil for a manifest that the server refuses. That is reported when it is judged.
func (l *loader) store(ctx context.Context, content map[string]any) (runtime.Object, error) {
	manifest := unstructured.Unstructured{Object: content}
	resource, notServed := l.server.Resource(ctx, manifest.GetAPIVersion(), manifest.GetKind())
	encoded, notJSON := json.Marshal(content)
	if notServed != nil || notJSON != nil {
		return nil, ctx.Err()
	}
	key := manifestKey{resource.endpoint, l.namespace, sha256.Sum256(encoded)}
	if known, ok := l.shared.objects.Load(key); ok {
		object, _ := known.(runtime.Object)
		return object, nil
	}
	object, err := resource.store(ctx, Request{Content: runtime.DeepCopyJSON(content), Namespace: l.namespace})
	if err != nil {
		return nil, err
	}
	l.shared.objects.Store(key, object)
	return object, nil
}

// store returns an object as admission would read it back, or nil if the server refuses it.
func (r *Resource) store(ctx context.Context, request Request) (object runtime.Object, err error) {
	defer func() {
		if value := recover(); value != nil {
			_, err = answerPanic(bug.FromPanic(value))
		}
	}()
	w, err := r.newWrite(request)
	if err != nil {
		return nil, err
	}
	if w.send(ctx, request); w.decoded.hasErrors() || len(w.causes) > 0 {
		return nil, ctx.Err()
	}
	if r.kind.Group == admissionv1.GroupName { // older releases serve policies in beta versions
		return r.interfaces.GetObjectConvertor().ConvertToVersion(w.object, admissionv1.SchemeGroupVersion)
	}
	return r.codec.external(w.object)
}
