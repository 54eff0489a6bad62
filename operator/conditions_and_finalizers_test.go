package operator_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server/servertest"
)

func TestConditionsAndFinalizers(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	run(t, config, operator.Options{Name: "gardener", Types: []client.Object{&Plant{}}})
	c, fern := newClient(t, config), plant("fern")
	Check(t, c.Create(ctx, fern))
	fern.Spec.Soil = "peat"
	Check(t, c.Update(ctx, fern))
	stale := operator.DeepCopy(fern)

	watered := metav1.Condition{Type: "Watered", Status: metav1.ConditionTrue, Reason: "Rain"}
	Check(t, operator.UpdateConditions(ctx, c, fern, &fern.Status.Conditions, watered))
	Check(t, c.Get(ctx, client.ObjectKeyFromObject(fern), fern))
	if got := fern.Status.Conditions; len(got) != 1 || got[0].ObservedGeneration != 2 {
		t.Errorf("its conditions are %+v", got)
	}
	// With nothing to write, no client is needed.
	Check(t, operator.UpdateConditions(ctx, nil, fern, &fern.Status.Conditions, watered))

	Check(t, operator.AddFinalizer(ctx, c, fern, "garden.example/compost"))
	if err := operator.AddFinalizer(ctx, c, stale, "garden.example/other"); !apierrors.IsConflict(err) {
		t.Errorf("a stale copy would lose the finalizer, and got %v", err)
	}
	Check(t, c.Delete(ctx, fern))
	Check(t, c.Get(ctx, client.ObjectKeyFromObject(fern), fern))
	Check(t, operator.RemoveFinalizer(ctx, c, fern, "garden.example/compost"))
	if err := c.Get(ctx, client.ObjectKeyFromObject(fern), fern); !apierrors.IsNotFound(err) {
		t.Errorf("it should be gone: %v", err)
	}
}
