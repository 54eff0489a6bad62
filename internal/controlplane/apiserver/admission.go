package apiserver

import (
	"context"
	"net/http"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/features"
	genericserver "k8s.io/apiserver/pkg/server"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// skipEmptyPolicies bypasses the two policy plugins while there is no binding
// for them to enforce. Each would delay the first write for up to 200 ms,
// until it notices that its caches are full.
func skipEmptyPolicies(o options.CompletedOptions, config *genericserver.Config, shared informers.SharedInformerFactory) {
	plugins := o.Admission.GenericAdmission
	if plugins.ConfigFile != "" {
		return // the file may define policies
	}
	mutates := utilfeature.DefaultFeatureGate.Enabled(features.MutatingAdmissionPolicy) && config.MergedResourceConfig.ResourceEnabled(admissionv1.SchemeGroupVersion.WithResource("mutatingadmissionpolicies"))
	if mutates {
		delayOpenAPIPolling(config, shared.Admissionregistration().V1().MutatingAdmissionPolicies().Informer())
	}
	plugins.Decorators = append(plugins.Decorators, admission.DecoratorFunc(func(plugin admission.Interface, name string) admission.Interface {
		bindings := shared.Admissionregistration().V1()
		switch {
		case name == validating.PluginName:
			return skipUnlessBound{plugin, bindings.ValidatingAdmissionPolicyBindings().Informer()}
		case name == mutating.PluginName && mutates:
			return skipUnlessBound{plugin, bindings.MutatingAdmissionPolicyBindings().Informer()}
		}
		return plugin
	}))
}

// delayOpenAPIPolling keeps the mutating plugin from polling the OpenAPI documents, and
// so from having them built, until there is a policy that needs them.
func delayOpenAPIPolling(config *genericserver.Config, policies cache.SharedIndexInformer) {
	needed := make(chan struct{})
	release := sync.OnceFunc(func() { close(needed) })
	_, _ = policies.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(any) { release() }}) // fails only on a stopped informer
	config.LoopbackClientConfig.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return delayedOpenAPI{next, needed, config.DrainedNotify()}
	})
}

type delayedOpenAPI struct {
	next            http.RoundTripper
	needed, stopped <-chan struct{}
}

func (h delayedOpenAPI) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/openapi/v3" {
		select {
		case <-h.needed:
		case <-h.stopped:
			return nil, context.Canceled
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
	return h.next.RoundTrip(request)
}

type skipUnlessBound struct {
	plugin   admission.Interface
	bindings cache.SharedIndexInformer
}

func (w skipUnlessBound) Handles(operation admission.Operation) bool {
	return w.plugin.Handles(operation) && (!w.bindings.HasSynced() || len(w.bindings.GetStore().ListKeys()) > 0)
}

func (w skipUnlessBound) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	return admission.NewChainHandler(w.plugin).Admit(ctx, a, o)
}

func (w skipUnlessBound) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	return admission.NewChainHandler(w.plugin).Validate(ctx, a, o)
}

// replicaDelay is how long after a CRD is established upstream delays each
// create, for other replicas to catch up.
const replicaDelay = 2 * time.Second

// backdater removes that delay by setting the condition's timestamp back.
// Upstream has no option for it.
type backdater struct{ *admission.Handler }

func (backdater) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	crd, isCRD := a.GetObject().(*apiextensions.CustomResourceDefinition)
	old, _ := a.GetOldObject().(*apiextensions.CustomResourceDefinition)
	if isCRD && old != nil && !apiextensions.IsCRDConditionTrue(old, apiextensions.Established) {
		if condition := apiextensions.FindCRDCondition(crd, apiextensions.Established); condition != nil && time.Since(condition.LastTransitionTime.Time) < replicaDelay {
			condition.LastTransitionTime.Time = condition.LastTransitionTime.Add(-replicaDelay)
		}
	}
	return nil
}
