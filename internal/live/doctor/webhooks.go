package doctor

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/text/upstream"
)

const webhookAdvice = "check that the webhook's Pods run, and serve on the Service's port with a certificate that the caBundle signs"

func (e *examiner) checkWebhooks(ctx context.Context) {
	if conversion := e.crd.Spec.Conversion; conversion != nil && conversion.Webhook != nil && conversion.Webhook.ClientConfig != nil {
		from := conversion.Webhook.ClientConfig
		config := admissionv1.WebhookClientConfig{CABundle: from.CABundle}
		if from.Service != nil {
			config.Service = &admissionv1.ServiceReference{Namespace: from.Service.Namespace, Name: from.Service.Name}
		}
		if e.checkClientConfig(ctx, "the conversion webhook", config); len(e.Errors) == 0 {
			e.tryConversion(ctx)
		}
	}
	matched := false
	examine := func(configuration, name string, rules []admissionv1.RuleWithOperations, config admissionv1.WebhookClientConfig) {
		if slices.ContainsFunc(rules, func(rule admissionv1.RuleWithOperations) bool { return e.ruleCoversCRD(rule.APIGroups, rule.Resources) }) {
			matched = true
			e.checkClientConfig(ctx, fmt.Sprintf("the webhook %s of %s", name, configuration), config)
		}
	}
	if list, err := e.mutating(); !e.recordIfUnreadable("mutating webhooks", err) {
		for _, configuration := range list.Items {
			for _, hook := range configuration.Webhooks {
				examine(configuration.Name, hook.Name, hook.Rules, hook.ClientConfig)
			}
		}
	}
	if list, err := e.validating(); !e.recordIfUnreadable("validating webhooks", err) {
		for _, configuration := range list.Items {
			for _, hook := range configuration.Webhooks {
				examine(configuration.Name, hook.Name, hook.Rules, hook.ClientConfig)
			}
		}
	}
	if matched && len(e.Errors) == 0 {
		e.tryAdmission(ctx)
	}
}

// ruleCoversCRD says whether a webhook's or a role's rule matches the CRD or one of its subresources.
func (e *examiner) ruleCoversCRD(groups, resources []string) bool {
	return (slices.Contains(groups, "*") || slices.Contains(groups, e.crd.Spec.Group)) && slices.ContainsFunc(resources, func(resource string) bool {
		resource, _, _ = strings.Cut(resource, "/")
		return resource == "*" || resource == e.crd.Spec.Names.Plural
	})
}

// checkClientConfig checks a webhook's CA bundle, Service and endpoints.
func (e *examiner) checkClientConfig(ctx context.Context, hook string, config admissionv1.WebhookClientConfig) {
	const renew = "have the operator, or cert-manager's cainjector, write the caBundle again"
	if len(config.CABundle) > 0 {
		now := time.Now()
		if authorities, err := cert.ParseCertsPEM(config.CABundle); err != nil {
			e.addError("bad-ca-bundle", hook+" has a caBundle that cannot be read", renew, err.Error())
		} else if !slices.ContainsFunc(authorities, func(c *x509.Certificate) bool { return now.After(c.NotBefore) && now.Before(c.NotAfter) }) {
			e.addError("expired-ca-bundle", hook+" has no certificate in its caBundle that is valid now", renew,
				fmt.Sprintf("valid from %s to %s", authorities[0].NotBefore.Format(time.RFC3339), authorities[0].NotAfter.Format(time.RFC3339)))
		}
	}
	if config.Service == nil {
		return
	}
	namespace, name := config.Service.Namespace, config.Service.Name
	service, err := e.Kube.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		e.addError("no-service", fmt.Sprintf("%s calls the Service %s/%s, which does not exist", hook, namespace, name), "install the operator again or, if it is gone for good, remove the webhook")
		return
	}
	if e.recordIfUnreadable("the Service of "+hook, err) || service.Spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	found, err := e.Kube.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + name})
	if !e.recordIfUnreadable("the endpoints of "+hook, err) && !slices.ContainsFunc(found.Items, hasReadyEndpoint) {
		e.addError("no-endpoints", fmt.Sprintf("%s calls the Service %s/%s, which has no ready endpoint", hook, namespace, name),
			"see why the Pods that it selects are not ready", "its selector: "+metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: service.Spec.Selector}))
	}
}

func hasReadyEndpoint(slice discoveryv1.EndpointSlice) bool {
	return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready })
}

func (e *examiner) tryConversion(ctx context.Context) {
	for _, version := range e.crd.Spec.Versions {
		if !version.Served {
			continue
		}
		list, err := e.Resource(e.crd, version.Name).Namespace(e.namespace()).List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil && upstream.ConversionFailed(err.Error()) {
			e.addError("failing-calls", "reading "+version.Name+" fails in the conversion webhook", webhookAdvice, err.Error())
			return
		}
		if err == nil && len(list.Items) == 0 {
			err = errNoObject
		}
		e.recordIfUnreadable("calls to the conversion webhook", err)
	}
}

// tryAdmission sends dry runs, which the server passes only to webhooks with no side effects.
func (e *examiner) tryAdmission(ctx context.Context) {
	version, dryRun := live.ReadVersion(e.crd).Name, []string{metav1.DryRunAll}
	probe := &unstructured.Unstructured{Object: map[string]any{"apiVersion": e.crd.Spec.Group + "/" + version, "kind": e.crd.Spec.Names.Kind}}
	namespace := ""
	if e.crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
		namespace = cmp.Or(e.options.Namespace, metav1.NamespaceDefault)
	}
	var answers []error
	if samples := e.samples(); len(samples) > 0 {
		probe, namespace = samples[0].DeepCopy(), samples[0].GetNamespace()
		_, err := e.Resource(e.crd, version).Namespace(namespace).Patch(ctx, probe.GetName(), types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun})
		answers = append(answers, err)
	}
	probe.Object["metadata"] = map[string]any{"generateName": "doctor-"}
	_, err := e.Resource(e.crd, version).Namespace(namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: dryRun})
	for _, err := range append(answers, err) {
		switch {
		case err == nil || upstream.WebhookDenied(err.Error()): // The webhook answered, so it works.
		case upstream.WebhookCallFailed(err.Error()):
			e.addError("failing-calls", "a dry-run write fails in an admission webhook", webhookAdvice, err.Error())
			return
		default:
			e.recordIfUnreadable("calls to admission webhooks", err)
		}
	}
}
