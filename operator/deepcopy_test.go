package operator_test

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/crdkit/crdkit/operator"
)

// hidden is unexported, but embedding it promotes its exported field.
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
