package dryrun

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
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
	server       *Server
	kind         schema.GroupVersionKind
	resource     schema.GroupVersionResource
	storage      rest.Storage
	codec        codec
	interfaces   admission.ObjectInterfaces
	fieldManager func() (*managedfields.FieldManager, error)
	deprecation  string
	// rules is nil for a built-in kind.
	rules func(ctx context.Context, object, old runtime.Object) field.ErrorList
}

// Request is an object to judge. Its maps are given away: judging changes them.
type Request struct {
	Content map[string]any
	// Namespace is where an object without one goes. Empty means "default".
	Namespace string
	// Previous, if set, is the manifest that was applied before this one.
	Previous map[string]any
	// ServerSide asks for server-side apply, with force.
	ServerSide bool
	// Ignore, if set, picks causes that do not count.
	Ignore func(Cause) bool
}

// Answer is what the server says. It accepts the object if there are no Causes.
type Answer struct {
	Causes   []Cause
	Warnings []Cause
	// Ignored counts the causes that Request.Ignore picked.
	Ignored int
	// Previous says what became of Request.Previous.
	Previous PreviousForm
}

// PreviousForm says how far an object's previous form can be relied on.
type PreviousForm int

const (
	// Accepted is one that the server would take, or none at all.
	Accepted PreviousForm = iota
	// Ratcheted is one that a fresh server would refuse. It counts as stored under older rules.
	Ratcheted
	// NeverStored is one that is too wrong for that, so the object was judged as a create.
	NeverStored
)

// Name is the resource's, as in its URL.
func (r *Resource) Name() schema.GroupVersionResource { return r.resource }

// Namespaced says whether the kind's objects live in namespaces.
func (r *Resource) Namespaced() bool {
	scope, ok := r.storage.(rest.Scoper)
	return ok && scope.NamespaceScoped()
}

// Judge answers a request with all of its faults, where the server would stop
// after decoding. An error means that there is no answer.
func (r *Resource) Judge(ctx context.Context, request Request) (answer Answer, err error) {
	defer func() {
		if value := recover(); value != nil {
			answer, err = answerPanic(bug.FromPanic(value))
		}
	}()
	ctx = logr.NewContext(ctx, logr.Discard())
	generateName, _, _ := unstructured.NestedString(request.Content, "metadata", "generateName")
	w, err := r.newWrite(request)
	if err != nil {
		return Answer{}, err
	}
	w.send(ctx, request)
	answer = w.answer(ctx)
	steady(answer.Causes, generateName)
	// A cancelled context makes CEL fail, which says nothing about the object.
	return answer, ctx.Err()
}

// objectRules are upstream's packages that only look at the object. A panic there
// happens on a real server too, which then refuses the request. Any other may come
// from what this package puts in the place of storage and clients.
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

// send decodes a request and makes the write that it calls for.
func (w *write) send(ctx context.Context, request Request) {
	unstructured.RemoveNestedField(request.Content, "metadata", "resourceVersion")
	merges := request.Previous != nil || request.ServerSide
	content := request.Content
	if merges {
		// A merge takes the manifest as it was written, not as it decodes.
		content = runtime.DeepCopyJSON(content)
	}
	if w.decoded = w.decode(content); w.decoded.object == nil {
		return
	}
	if !w.decoded.clean() {
		request.Content = content
	}
	if request.Previous != nil {
		w.restore(ctx, request)
	}
	w.warnOfClusterSettings(w.decoded.object)
	if w.live != nil {
		w.change(ctx, request)
	}
	switch {
	case w.live != nil:
	case request.ServerSide:
		w.apply(ctx, request.Content)
	default:
		w.create(ctx, w.decoded.object)
	}
}
