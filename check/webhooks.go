package check

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// webhook is an admission webhook in the input. It is never called, only named.
type webhook struct {
	configuration string
	rules         []admissionv1.RuleWithOperations
	objects       labels.Selector
}

func findWebhooks(objectsOf func(schema.GroupKind) ([]*manifest.Object, error)) (webhooks []webhook, err error) {
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		objects, err := objectsOf(schema.GroupKind{Group: admissionv1.GroupName, Kind: kind})
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			// Both kinds have these fields. A malformed one is reported when it is judged.
			var configuration admissionv1.ValidatingWebhookConfiguration
			if object.Decode(&configuration) != nil {
				continue
			}
			for _, hook := range configuration.Webhooks {
				selector, err := metav1.LabelSelectorAsSelector(hook.ObjectSelector)
				if hook.ObjectSelector == nil || err != nil {
					selector = labels.Everything()
				}
				webhooks = append(webhooks, webhook{object.Kind + " " + object.Name, hook.Rules, selector})
			}
		}
	}
	return webhooks, nil
}

// noteWebhooks adds a review for each webhook that may match. It assumes that namespace selectors and match conditions do.
func (j *judge) noteWebhooks(resource *dryrun.Resource, isUpdate bool) {
	if len(j.cluster.webhooks) == 0 || j.source.GroupVersionKind().Group == admissionv1.GroupName {
		return
	}
	operation, namespace := admission.Create, ""
	if isUpdate {
		operation = admission.Update
	}
	if resource.Namespaced() {
		namespace = metav1.NamespaceDefault // only the scope is matched
	}
	request := admission.NewAttributesRecord(nil, nil, j.source.GroupVersionKind(), namespace, j.Name, resource.Name(), "", operation, nil, true, nil)
	own := labels.Set((&unstructured.Unstructured{Object: j.source.Content}).GetLabels())
	for _, hook := range j.cluster.webhooks {
		matches := hook.objects.Matches(own) && slices.ContainsFunc(hook.rules, func(rule admissionv1.RuleWithOperations) bool {
			return (&rules.Matcher{Rule: rule, Attr: request}).Matches()
		})
		if matches {
			j.addReview(notCalled, hook.configuration)
		}
	}
}
