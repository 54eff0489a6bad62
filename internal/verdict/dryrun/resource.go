package dryrun

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/crdkit/crdkit/internal/system/bug"
)

// Resource judges objects of one kind and version.
type Resource struct {
	server *Server
	*endpoint
}

// endpoint serves one kind and version. A server and its forks share it.
type endpoint struct {
	kind        schema.GroupVersionKind
	resource    schema.GroupVersionResource
	storage     rest.Storage
	codec       codec
	interfaces  admission.ObjectInterfaces
	deprecation string
	// types is the model that server-side apply merges by.
	types           func() (managedfields.TypeConverter, error)
	newFieldManager func(managedfields.TypeConverter) (*managedfields.FieldManager, error)
	// storageVersion is set for a custom resource that is stored in another version, with conversion None.
	storageVersion func() (*endpoint, error)
	// rules is nil for a built-in kind.
	rules func(ctx context.Context, object, old runtime.Object) field.ErrorList
}

// Request is an object to judge. Judging changes its maps.
type Request struct {
	Content map[string]any
	// Namespace is where an object without one goes. Empty means "default".
	Namespace string
	// Previous, if set, is the manifest that was applied before this one.
	Previous map[string]any
	// ServerSide asks for server-side apply, with force.
	ServerSide bool
	// LastApplied says that client-side kubectl apply makes the write, so that its annotation
	// counts towards the limit on annotations. Passing the limit is an error for an update,
	// and a warning for a create. It has no effect with ServerSide.
	LastApplied bool
	// Force is Flux's: where that would delete the object after a refused update, it is judged as a create.
	Force bool
	// Pods asks whether the server would accept the Pods of a workload, too.
	Pods bool
	// Ignore, if set, picks causes that do not count.
	Ignore func(Cause) bool
}

// Answer is what the server says. It accepts the object if there are no Causes.
type Answer struct {
	Causes   []Cause
	Warnings []Cause
	// FollowOn are left out of Causes, since they only follow from an unknown or malformed
	// field there. A server that drops unknown fields would report them.
	FollowOn []Cause
	// Pods are the reasons why the server would refuse what a workload's controller makes, at the
	// workload's own fields. It is empty if the workload has any error but an unknown field.
	Pods []Cause
	// Ignored counts the causes that Request.Ignore picked.
	Ignored int
	// Previous says how Request.Previous was used.
	Previous PreviousForm
}

// PreviousForm says whether an object's previous manifest counts as stored.
type PreviousForm int

const (
	// Accepted is one that the server would take, or none at all.
	Accepted PreviousForm = iota
	// Ratcheted is one that a fresh server would refuse. It counts as stored under older rules.
	Ratcheted
	// NeverStored is one that no server can have stored, so the object was judged as a create.
	NeverStored
)

// Name is the resource's name, as in its URL.
func (r *Resource) Name() schema.GroupVersionResource { return r.resource }

// Namespaced says whether the kind's objects live in namespaces.
func (r *Resource) Namespaced() bool {
	scope, ok := r.storage.(rest.Scoper)
	return ok && scope.NamespaceScoped()
}

// Judge answers a request with all of its errors, where the server would stop
// after decoding. An error means that there is no answer.
func (r *Resource) Judge(ctx context.Context, request Request) (answer Answer, err error) {
	defer func() {
		if value := recover(); value != nil {
			answer, err = answerPanic(bug.FromPanic(value))
		}
	}()
	generateName, _, _ := unstructured.NestedString(request.Content, "metadata", "generateName")
	w, err := r.newWrite(request)
	if err != nil {
		return Answer{}, err
	}
	w.send(ctx, request)
	answer = w.answer(ctx, request)
	if request.Pods && w.firstErr == nil && len(w.causes) == 0 && len(w.decoded.malformed) == 0 && w.object != nil {
		if answer.Pods, err = w.judgePods(ctx); err != nil {
			return Answer{}, err
		}
	}
	w.maskRandomValues(answer.Pods, generateName)
	w.maskRandomValues(answer.Causes, generateName)
	w.maskRandomValues(answer.Warnings, generateName)
	// A cancelled context makes CEL fail, which says nothing about the object.
	return answer, ctx.Err()
}

// objectRules are upstream's packages that only look at the object. A panic there
// happens on a real server too, which then refuses the request. A panic elsewhere may
// come from this package's replacements for storage and clients.
var objectRules = []string{
	"k8s.io/kubernetes/pkg/apis/", "k8s.io/kubernetes/pkg/api/",
	"k8s.io/apiextensions-apiserver/pkg/apis/", "k8s.io/apiextensions-apiserver/pkg/apiserver/schema",
	"k8s.io/kube-openapi/pkg/validation/", "k8s.io/apimachinery/pkg/util/strategicpatch", "k8s.io/apimachinery/pkg/util/mergepatch",
}

func answerPanic(crash *bug.Error) (Answer, error) {
	if !crash.RaisedIn(objectRules...) {
		return Answer{}, crash
	}
	return Answer{Causes: []Cause{{Rule: "refused", Message: fmt.Sprintf("Internal error occurred: %v", crash.Value)}}}, nil
}
