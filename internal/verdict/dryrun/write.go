package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
)

const fieldManagerName = "crdkit"

var (
	caller = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	dryRun = []string{metav1.DryRunAll}
)

// write is one request on its way through the server.
type write struct {
	*Resource
	admission admission.Interface
	// name and namespace are those of the request's URL.
	name, namespace string
	ignore          func(Cause) bool

	// live is the object that is being updated, if any.
	live runtime.Object
	// object is what storage was given. Storage completes it in place.
	object runtime.Object

	decoded          decoded
	causes, warnings []Cause
	warned           sets.Set[Cause]
	previous         PreviousForm
	// validated is set once validating admission has run, or to keep it from running.
	validated bool
}

func (r *Resource) newWrite(request Request) (*write, error) {
	plugins, err := r.server.admission()
	if err != nil {
		return nil, fmt.Errorf("preparing admission: %w", err)
	}
	manifest := unstructured.Unstructured{Object: request.Content}
	w := &write{Resource: r, admission: plugins, name: manifest.GetName(), ignore: request.Ignore}
	if r.Namespaced() {
		w.namespace = cmp.Or(manifest.GetNamespace(), request.Namespace, metav1.NamespaceDefault)
	} else if r.kind.GroupKind() == namespaceKind.GroupKind() {
		w.namespace = w.name
	}
	if r.deprecation != "" {
		w.warn(Cause{Rule: "deprecated", Field: "apiVersion", Message: r.deprecation})
	}
	return w, nil
}

var namespaceKind = corev1.SchemeGroupVersion.WithKind("Namespace")

// context adds what the server's HTTP filters would.
func (w *write) context(ctx context.Context, verb string) context.Context {
	ctx = request.WithRequestInfo(ctx, &request.RequestInfo{
		IsResourceRequest: true, Verb: verb, Namespace: w.namespace, Name: w.name,
		APIGroup: w.resource.Group, APIVersion: w.resource.Version, Resource: w.resource.Resource,
	})
	ctx = request.WithNamespace(request.WithUser(ctx, caller), w.namespace)
	return warning.WithWarningRecorder(withLive(ctx, w.live), w)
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

func (w *write) refuse(err error) { w.causes = append(w.causes, causesOf(err)...) }

// checkNamespace stands in for NamespaceLifecycle: a namespace exists if it can.
func (w *write) checkNamespace() {
	if w.Namespaced() && len(validation.ValidateNamespaceName(w.namespace, false)) > 0 {
		w.causes = append(w.causes, Cause{
			Rule: "not-found", Field: "metadata.namespace",
			Message: apierrors.NewNotFound(corev1.Resource("namespaces"), w.namespace).Error(),
			Hint:    "no namespace can have that name",
		})
	}
}

// mutate takes the handlers' steps between decoding and storage.
func (w *write) mutate(ctx context.Context, object runtime.Object, meta metav1.Object) error {
	w.object = object
	if err := rest.EnsureObjectNamespaceMatchesRequestNamespace(rest.ExpectedNamespaceForResource(w.namespace, w.resource), meta); err != nil {
		return err
	}
	w.dropRepeatedOwners(meta)
	return w.admission.(admission.MutationInterface).Admit(ctx, w.attributes(object), w.interfaces)
}

// validate runs validating admission. It keeps the refusals to itself, so that
// one plugin's does not hide another's.
func (w *write) validate(ctx context.Context, object runtime.Object) error {
	if w.validated {
		return nil
	}
	w.validated = true
	attributes := w.attributes(object)
	w.refuse(w.admission.(admission.ValidationInterface).Validate(ctx, attributes, w.interfaces))
	w.server.policies.judge(ctx, w, attributes)
	return nil
}

func (w *write) attributes(object runtime.Object) admission.Attributes {
	operation, options := admission.Create, runtime.Object(&metav1.CreateOptions{DryRun: dryRun})
	if w.live != nil {
		operation, options = admission.Update, &metav1.UpdateOptions{DryRun: dryRun}
	}
	return admission.NewAttributesRecord(object, w.live, w.kind, w.namespace, w.name, w.resource, "", operation, options, true, caller)
}

func (w *write) dropRepeatedOwners(meta metav1.Object) {
	var owners []metav1.OwnerReference
	var repeated []string
	for _, owner := range meta.GetOwnerReferences() {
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
		meta.SetOwnerReferences(owners)
	}
}
