package check

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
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

func (c *checker) findWebhooks(ctx context.Context) error {
	return manifest.Scan(ctx, c.tree.Files, "ingWebhookConfiguration", func(object *manifest.Object) error {
		if object.GroupVersionKind().Group != admissionv1.GroupName || !sound(object) {
			return nil
		}
		// Both kinds have these fields. A malformed one is reported when it is judged.
		var configuration admissionv1.ValidatingWebhookConfiguration
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Content, &configuration) != nil {
			return nil
		}
		for _, hook := range configuration.Webhooks {
			selector, err := metav1.LabelSelectorAsSelector(hook.ObjectSelector)
			if hook.ObjectSelector == nil || err != nil {
				selector = labels.Everything()
			}
			c.webhooks = append(c.webhooks, webhook{object.Kind + " " + object.Name, hook.Rules, selector})
		}
		return nil
	})
}

// noteWebhooks errs towards naming: namespace selectors and match conditions are taken to hold.
func (c *checker) noteWebhooks(v *verdict, resource *dryrun.Resource, isUpdate bool) {
	if len(c.webhooks) == 0 || v.source.GroupVersionKind().Group == admissionv1.GroupName {
		return
	}
	operation, namespace := admission.Create, ""
	if isUpdate {
		operation = admission.Update
	}
	if resource.Namespaced() {
		namespace = metav1.NamespaceDefault // only the scope is matched
	}
	request := admission.NewAttributesRecord(nil, nil, v.source.GroupVersionKind(), namespace, v.Name, resource.Name(), "", operation, nil, true, nil)
	own := labels.Set((&unstructured.Unstructured{Object: v.source.Content}).GetLabels())
	for _, hook := range c.webhooks {
		matches := hook.objects.Matches(own) && slices.ContainsFunc(hook.rules, func(rule admissionv1.RuleWithOperations) bool {
			return (&rules.Matcher{Rule: rule, Attr: request}).Matches()
		})
		if g := (gap{notCalled, hook.configuration}); matches && !slices.Contains(v.gaps, g) {
			v.leaveOut(g)
		}
	}
}
