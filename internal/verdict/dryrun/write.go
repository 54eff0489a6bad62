package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kubernetes/pkg/apis/core"
)

const fieldManagerName = "crdkit"

var (
	admin  = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	dryRun = []string{metav1.DryRunAll}
)

// write is one request on its way through the server.
type write struct {
	*Resource
	plugins *plugins
	caller  user.Info
	// name and namespace are those of the request's URL.
	name, namespace string
	ignore          func(Cause) bool

	// live is the object that is being updated, if any.
	live runtime.Object
	// previousEndpoint is that of the version in which live was written.
	previousEndpoint *endpoint
	// object is what storage was given. Storage completes it in place.
	object runtime.Object

	decoded          decoded
	causes, warnings []Cause
	// firstErr is the error that a real server would have stopped at.
	firstErr error
	warned   sets.Set[Cause]
	previous PreviousForm
	// validated is set once validating admission has run, or to keep it from running.
	validated bool
	// mutated is set if a policy changed the object.
	mutated bool
	// generatedName and generatedUID are random values that the server gave the object.
	generatedName, generatedUID string
}

func (r *Resource) newWrite(request Request) (*write, error) {
	plugins, err := r.server.admission()
	if err != nil {
		return nil, fmt.Errorf("preparing admission: %w", err)
	}
	manifest := unstructured.Unstructured{Object: request.Content}
	w := &write{Resource: r, plugins: plugins, caller: admin, name: manifest.GetName(), ignore: request.Ignore}
	if r.Namespaced() {
		w.namespace = cmp.Or(manifest.GetNamespace(), request.Namespace, metav1.NamespaceDefault)
	} else if r.kind.GroupKind() == namespaceKind {
		w.namespace = w.name
	}
	if r.deprecation != "" {
		w.warn(Cause{Rule: "deprecated", Field: "apiVersion", Message: r.deprecation})
	}
	return w, nil
}

// send decodes a request and makes the write that it calls for.
func (w *write) send(ctx context.Context, request Request) {
	var annotations map[string]string
	if request.LastApplied = request.LastApplied && !request.ServerSide; request.LastApplied {
		annotations = w.annotationsWithLastApplied(request.Content)
	}
	w.skipUnchangedSchemas(ctx, &request)
	unstructured.RemoveNestedField(request.Content, "metadata", "resourceVersion")
	content := request.Content
	if request.Previous != nil || request.ServerSide {
		// A merge takes the manifest as it was written, not as it decodes.
		content = runtime.DeepCopyJSON(content)
	}
	if w.decoded = w.decode(content); w.decoded.object == nil {
		return
	}
	if w.decoded.hasErrors() {
		request.Content = runtime.DeepCopyJSON(content)
	}
	if request.Previous != nil {
		w.storePrevious(ctx, request)
	}
	if w.live != nil {
		w.updateLive(ctx, request, annotations)
	}
	w.warnOfClusterSettings(w.decoded.object)
	switch {
	case w.live != nil:
		w.warnOfOverflows()
	case request.ServerSide:
		w.warnOfOverflows()
		w.apply(ctx, request.Content)
	default:
		w.warnIfTooLargeToApply(annotations)
		w.create(ctx, w.decoded.object)
	}
}

type writeKey struct{}

// writeOf is for the storage and clients that upstream calls during a write.
func writeOf(ctx context.Context) *write { return ctx.Value(writeKey{}).(*write) }

// context adds what the server's HTTP filters would.
func (w *write) context(ctx context.Context, verb string) context.Context {
	ctx = request.WithRequestInfo(ctx, &request.RequestInfo{
		IsResourceRequest: true, Verb: verb, Namespace: w.namespace, Name: w.name,
		APIGroup: w.resource.Group, APIVersion: w.resource.Version, Resource: w.resource.Resource,
	})
	ctx = request.WithNamespace(request.WithUser(ctx, w.caller), w.namespace)
	ctx = logr.NewContext(context.WithValue(ctx, writeKey{}, w), logr.Discard())
	return warning.WithWarningRecorder(ctx, w)
}

// AddWarning makes a write a warning.Recorder.
func (w *write) AddWarning(_, text string) { w.warn(warningCause(text)) }

func (w *write) warn(cause Cause) {
	if w.warned == nil {
		w.warned = sets.New[Cause]()
	}
	if cause.Message != "" && !w.warned.Has(cause) {
		w.warned.Insert(cause)
		w.warnings = append(w.warnings, cause)
	}
}

func (w *write) refuse(err error) {
	w.firstErr = cmp.Or(w.firstErr, err)
	w.causes = append(w.causes, causesOf(err)...)
}

// deny adds a cause unless it is there, since mutating admission may run twice.
func (w *write) deny(cause Cause) {
	if !slices.Contains(w.causes, cause) {
		w.causes = append(w.causes, cause)
	}
}

// checkNamespace replaces NamespaceLifecycle: every namespace with a valid name exists.
func (w *write) checkNamespace() {
	if w.Namespaced() && len(validation.ValidateNamespaceName(w.namespace, false)) > 0 {
		w.causes = append(w.causes, Cause{
			Rule: notFound, Field: "metadata.namespace",
			Message: apierrors.NewNotFound(corev1.Resource("namespaces"), w.namespace).Error(),
			Hint:    "no namespace can have that name",
		})
	}
}

// mutate takes the handlers' steps between decoding and storage.
func (w *write) mutate(ctx context.Context, object runtime.Object, metadata metav1.Object) error {
	w.object = object
	if err := rest.EnsureObjectNamespaceMatchesRequestNamespace(rest.ExpectedNamespaceForResource(w.namespace, w.resource), metadata); err != nil {
		return err
	}
	w.dropRepeatedOwners(metadata)
	if err := w.admit(ctx, w.attributes(object)); err != nil {
		return err
	}
	if pod, ok := object.(*core.Pod); ok && w.live == nil {
		w.checkPod(ctx, pod)
	}
	return nil
}

// validate runs validating admission. It records errors and returns none, so that
// one plugin's error does not hide another's.
func (w *write) validate(ctx context.Context, object runtime.Object) error {
	if w.validated {
		return nil
	}
	w.validated = true
	if metadata, err := meta.Accessor(object); err == nil && w.live == nil {
		if w.generatedUID = string(metadata.GetUID()); w.name == "" {
			w.generatedName = metadata.GetName()
		}
	}
	attributes := w.attributes(object)
	for _, plugin := range w.plugins.validating {
		if plugin.Handles(attributes.GetOperation()) {
			w.refuse(plugin.Validate(ctx, attributes, w.interfaces))
		}
	}
	return nil
}

func (w *write) attributes(object runtime.Object) admission.Attributes {
	operation, options := admission.Create, runtime.Object(&metav1.CreateOptions{DryRun: dryRun})
	if w.live != nil {
		operation, options = admission.Update, &metav1.UpdateOptions{DryRun: dryRun}
	}
	return admission.NewAttributesRecord(object, w.live, w.kind, w.namespace, cmp.Or(w.name, w.generatedName), w.resource, "", operation, options, true, w.caller)
}

func (w *write) dropRepeatedOwners(metadata metav1.Object) {
	var owners []metav1.OwnerReference
	var repeated []string
	for _, owner := range metadata.GetOwnerReferences() {
		if slices.ContainsFunc(owners, func(o metav1.OwnerReference) bool {
			return o.UID == owner.UID && equality.Semantic.DeepEqual(o, owner)
		}) {
			repeated = append(repeated, string(owner.UID))
		} else {
			owners = append(owners, owner)
		}
	}
	if len(repeated) > 0 {
		w.AddWarning("", fmt.Sprintf(handlers.DuplicateOwnerReferencesWarningFormat, strings.Join(repeated, ", ")))
		metadata.SetOwnerReferences(owners)
	}
}
