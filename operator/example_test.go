package operator_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing/fstest"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdkit/crdkit/operator"
)

// labelled puts a label on every CRD of the default factory.
type labelled struct{ operator.DefaultCRDFactory }

func (f labelled) CRDs(ctx context.Context, scheme *runtime.Scheme, types ...client.Object) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	crds, err := f.DefaultCRDFactory.CRDs(ctx, scheme, types...)
	for _, crd := range crds {
		metav1.SetMetaDataLabel(&crd.ObjectMeta, "team", "garden")
	}
	return crds, err
}

// lenient lets requests through when the operator is down, and spares kube-system.
type lenient struct{ operator.DefaultWebhookFactory }

func (f lenient) Registration(ctx context.Context, plan operator.WebhookPlan) (operator.Registration, error) {
	r, err := f.DefaultWebhookFactory.Registration(ctx, plan)
	for i := range r.Validating.Webhooks {
		r.Validating.Webhooks[i].FailurePolicy = new(admissionv1.Ignore)
		r.Validating.Webhooks[i].NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{metav1.NamespaceSystem}},
		}}
	}
	return r, err
}

// annotated puts an annotation on every event.
type annotated struct{ operator.DefaultEventFactory }

func (f annotated) Event(ctx context.Context, o operator.Occurrence) (*corev1.Event, error) {
	event, err := f.DefaultEventFactory.Event(ctx, o)
	if err == nil {
		metav1.SetMetaDataAnnotation(&event.ObjectMeta, "garden.example/runbook", o.Reason)
	}
	return event, err
}

// Each default is wrapped to change one item.
func Example_wrap() {
	ctx := context.Background()
	mgr, c, stop, err := exampleManager()
	if err != nil {
		log.Fatal(err)
	}
	defer stop()
	kit, err := operator.Setup(ctx, mgr, operator.Options{
		Name:           "gardener",
		Types:          []client.Object{&Plant{}},
		Webhooks:       []operator.Webhook{operator.ValidateFunc(noWeeds)},
		CRDFactory:     labelled{},
		WebhookFactory: lenient{},
		EventFactory:   annotated{},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := kit.Event(ctx, plant("fern"), corev1.EventTypeWarning, "Thirsty", "It needs water."); err != nil {
		log.Fatal(err)
	}

	var crd apiextensionsv1.CustomResourceDefinition
	var webhooks admissionv1.ValidatingWebhookConfiguration
	var events corev1.EventList
	if err := errors.Join(
		c.Get(ctx, client.ObjectKey{Name: "plants.garden.example"}, &crd),
		c.Get(ctx, client.ObjectKey{Name: "gardener-local"}, &webhooks),
		c.List(ctx, &events, client.MatchingFields{"reportingComponent": "gardener"}),
	); err != nil {
		log.Fatal(err)
	}
	fmt.Println(crd.Labels)
	fmt.Println(*webhooks.Webhooks[0].FailurePolicy)
	fmt.Println(events.Items[0].Annotations)
	// Output:
	// map[team:garden]
	// Ignore
	// map[garden.example/runbook:Thirsty]
}

// printer is an EventPublisher that stores nothing.
type printer struct{}

func (printer) Publish(_ context.Context, _ client.Client, event *corev1.Event) error {
	_, err := fmt.Println(event.InvolvedObject.Kind, event.InvolvedObject.Name+":", event.Message)
	return err
}

// Two defaults are replaced outright.
func Example_replace() {
	ctx := context.Background()
	mgr, c, stop, err := exampleManager()
	if err != nil {
		log.Fatal(err)
	}
	defer stop()
	files := fstest.MapFS{"plants.yaml": {Data: []byte(handWrittenCRD)}} // usually an embed.FS
	kit, err := operator.Setup(ctx, mgr, operator.Options{
		Name:           "gardener",
		CRDFactory:     operator.FileCRDFactory{FS: files},
		EventPublisher: printer{},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := kit.Event(ctx, plant("fern"), corev1.EventTypeNormal, "Watered", "It has had enough."); err != nil {
		log.Fatal(err)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.Get(ctx, client.ObjectKey{Name: "plants.garden.example"}, &crd); err != nil {
		log.Fatal(err)
	}
	fmt.Println(crd.Spec.Names.ShortNames)
	// Output:
	// Plant fern: It has had enough.
	// [pl]
}
