package operator_test

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/randfill"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server/servertest"
)

func TestConditionsAndFinalizers(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	run(t, config, operator.Options{Name: "gardener", Types: []client.Object{&Plant{}}})
	c, fern := newClient(config), plant("fern")
	Check(c.Create(ctx, fern))
	fern.Spec.Soil = "peat"
	Check(c.Update(ctx, fern))
	stale := operator.DeepCopy(fern)

	watered := metav1.Condition{Type: "Watered", Status: metav1.ConditionTrue, Reason: "Rain"}
	Check(operator.UpdateConditions(ctx, c, fern, &fern.Status.Conditions, watered))
	Check(c.Get(ctx, client.ObjectKeyFromObject(fern), fern))
	if got := fern.Status.Conditions; len(got) != 1 || got[0].ObservedGeneration != 2 {
		t.Errorf("its conditions are %+v", got)
	}
	// With nothing to write, no client is needed.
	Check(operator.UpdateConditions(ctx, nil, fern, &fern.Status.Conditions, watered))

	Check(operator.AddFinalizer(ctx, c, fern, "garden.example/compost"))
	if err := operator.AddFinalizer(ctx, c, stale, "garden.example/other"); !apierrors.IsConflict(err) {
		t.Errorf("a stale copy would lose the finalizer, and got %v", err)
	}
	Check(c.Delete(ctx, fern))
	Check(c.Get(ctx, client.ObjectKeyFromObject(fern), fern))
	Check(operator.RemoveFinalizer(ctx, c, fern, "garden.example/compost"))
	if err := c.Get(ctx, client.ObjectKeyFromObject(fern), fern); !apierrors.IsNotFound(err) {
		t.Errorf("it should be gone: %v", err)
	}
}

type hidden struct{ Tags []string }

type tangle struct {
	metav1.ObjectMeta
	hidden
	Pods    map[string][]*corev1.Container
	Nested  *struct{ Plants [2]Plant }
	Numbers *[]int
}

func TestDeepCopySharesNothing(t *testing.T) {
	for seed := range int64(30) {
		build := func() *tangle {
			filler, made := randfill.NewWithSeed(seed).NumElements(1, 2).NilChance(0), new(tangle)
			filler.Fill(made)
			filler.Fill(&made.Tags)
			return made
		}
		original := build()
		copied := operator.DeepCopy(original)
		if !reflect.DeepEqual(original, copied) {
			t.Fatalf("seed %d: the copy differs", seed)
		}
		clear(copied.Labels)
		clear(copied.Tags)
		clear(*copied.Numbers)
		clear(copied.Nested.Plants[1].Status.Conditions)
		for _, containers := range copied.Pods {
			clear(containers[0].Env)
		}
		if !reflect.DeepEqual(original, build()) {
			t.Fatalf("seed %d: changing the copy changed the original", seed)
		}
	}
}
