package operator

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// WebhookFactory builds the objects that register an operator's webhooks.
type WebhookFactory interface {
	// Registration is called at setup, and again whenever the CA bundle changes.
	Registration(ctx context.Context, plan WebhookPlan) (Registration, error)
}

// WebhookPlan is an operator's webhooks, ready to be registered.
type WebhookPlan struct {
	// Name is the operator's, with "-local" added unless it runs behind a Service.
	Name                             string
	Mutating, Validating, Converting []WebhookRoute
}

// WebhookRoute is one webhook and its address.
type WebhookRoute struct {
	// Name is fully qualified, and unique to the operator.
	Name     string
	Resource schema.GroupVersionResource
	// Operations is empty for a converter.
	Operations   []admissionv1.OperationType
	ClientConfig admissionv1.WebhookClientConfig
}

// Registration is what the kit writes to the cluster.
type Registration struct {
	// A configuration that has no webhooks is removed, if it exists.
	Mutating   admissionv1.MutatingWebhookConfiguration
	Validating admissionv1.ValidatingWebhookConfiguration
	// Conversions are the CRDs' spec.conversion, by their names.
	Conversions map[string]*apiextensionsv1.CustomResourceConversion
}

// DefaultWebhookFactory registers each webhook for all namespaces and all versions
// of its kind, with no side effects, and refuses requests when it cannot be reached.
type DefaultWebhookFactory struct{}

// Registration implements WebhookFactory.
func (DefaultWebhookFactory) Registration(_ context.Context, plan WebhookPlan) (Registration, error) {
	r := Registration{
		Mutating:    admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: plan.Name}},
		Validating:  admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: plan.Name}},
		Conversions: map[string]*apiextensionsv1.CustomResourceConversion{},
	}
	for _, route := range plan.Mutating {
		r.Mutating.Webhooks = append(r.Mutating.Webhooks, admissionv1.MutatingWebhook{
			Name: route.Name, ClientConfig: route.ClientConfig, Rules: route.rules(), AdmissionReviewVersions: []string{"v1"},
			FailurePolicy: new(admissionv1.Fail), MatchPolicy: new(admissionv1.Equivalent), SideEffects: new(admissionv1.SideEffectClassNone),
		})
	}
	for _, route := range plan.Validating {
		r.Validating.Webhooks = append(r.Validating.Webhooks, admissionv1.ValidatingWebhook{
			Name: route.Name, ClientConfig: route.ClientConfig, Rules: route.rules(), AdmissionReviewVersions: []string{"v1"},
			FailurePolicy: new(admissionv1.Fail), MatchPolicy: new(admissionv1.Equivalent), SideEffects: new(admissionv1.SideEffectClassNone),
		})
	}
	for _, route := range plan.Converting {
		target := &apiextensionsv1.WebhookClientConfig{URL: route.ClientConfig.URL, CABundle: route.ClientConfig.CABundle}
		if service := route.ClientConfig.Service; service != nil {
			target.Service = new(apiextensionsv1.ServiceReference(*service))
		}
		r.Conversions[route.Resource.GroupResource().String()] = &apiextensionsv1.CustomResourceConversion{
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook:  &apiextensionsv1.WebhookConversion{ClientConfig: target, ConversionReviewVersions: []string{"v1"}},
		}
	}
	return r, nil
}

func (r WebhookRoute) rules() []admissionv1.RuleWithOperations {
	return []admissionv1.RuleWithOperations{{
		Operations: r.Operations,
		Rule:       admissionv1.Rule{APIGroups: []string{r.Resource.Group}, APIVersions: []string{r.Resource.Version}, Resources: []string{r.Resource.Resource}},
	}}
}
