package dryrun

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/registry/rest"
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
	// Ratcheted is set if the previous form would be refused on a fresh server.
	Ratcheted bool
}

// Namespaced says whether the kind's objects live in namespaces.
func (r *Resource) Namespaced() bool {
	scope, ok := r.storage.(rest.Scoper)
	return ok && scope.NamespaceScoped()
}

// Judge answers a request with all of its faults, where the server would stop
// after decoding. An error means that there is no answer.
func (r *Resource) Judge(ctx context.Context, request Request) (answer Answer, err error) {
	defer func() {
		// The server turns a panic in its own code into a refusal too.
		if cause := recover(); cause != nil {
			answer, err = Answer{Causes: []Cause{{Rule: "refused", Message: fmt.Sprintf("Internal error occurred: %v", cause)}}}, nil
		}
	}()
	ctx = logr.NewContext(ctx, logr.Discard())
	w, err := r.newWrite(request)
	if err != nil {
		return Answer{}, err
	}
	d := w.send(ctx, request)

	causes := slices.DeleteFunc(w.causes, func(c Cause) bool {
		return slices.ContainsFunc(d.malformed, func(m Cause) bool { return Within(c.Field, m.Field) })
	})
	answer = Answer{Causes: slices.Concat(d.unknown, d.malformed, causes), Warnings: w.warnings, Ratcheted: w.ratcheted}
	if request.Ignore != nil {
		w.ignore(ctx, &answer, request.Ignore)
	}
	// A cancelled context makes CEL fail, which says nothing about the object.
	return answer, ctx.Err()
}

// send decodes a request and makes the write that it calls for.
func (w *write) send(ctx context.Context, request Request) decoded {
	unstructured.RemoveNestedField(request.Content, "metadata", "resourceVersion")
	if request.Previous == nil && !request.ServerSide {
		d := w.decode(request.Content)
		w.warnOfClusterSettings(d.object)
		w.create(ctx, d.object)
		return d
	}
	// A merge takes the manifest as it was written, not as it decodes.
	content := runtime.DeepCopyJSON(request.Content)
	d := w.decode(content)
	if len(d.unknown)+len(d.malformed) > 0 {
		request.Content, request.ServerSide = content, false
	}
	if request.Previous != nil && d.object != nil {
		w.restore(ctx, request)
	}
	w.warnOfClusterSettings(d.object)
	switch {
	case request.ServerSide:
		w.apply(ctx, request.Content)
	case w.live != nil:
		w.patch(ctx, request.Previous, request.Content)
	default:
		w.create(ctx, d.object)
	}
	return d
}

// ignore drops the causes that do not count. If only such causes kept the CEL
// rules from running, it runs them, so that nothing else goes unchecked.
func (w *write) ignore(ctx context.Context, answer *Answer, ignored func(Cause) bool) {
	before := len(answer.Causes)
	answer.Causes = slices.DeleteFunc(answer.Causes, func(c Cause) bool { return !c.stopsRules() && ignored(c) })
	answer.Ignored = before - len(answer.Causes)
	if len(answer.Causes) != 1 || !answer.Causes[0].stopsRules() {
		return
	}
	answer.Causes = nil
	for _, fault := range w.rules(ctx, w.object, w.live) {
		if cause := fieldCause(fault.Type, fault.Field, fault.ErrorBody()); ignored(cause) {
			answer.Ignored++
		} else {
			answer.Causes = append(answer.Causes, cause)
		}
	}
}
