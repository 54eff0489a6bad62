package main

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/examples/database/api/v1alpha1"
	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

// anyOf fills fields by reflection, so one that is added later and not converted is caught.
func anyOf[T any]() *rapid.Generator[T] {
	return rapid.MakeCustom[T](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[metav1.TypeMeta]():   rapid.Just(metav1.TypeMeta{}).AsAny(), // the webhook's to set
		reflect.TypeFor[metav1.Time]():       rapid.Map(rapid.Int64Range(0, 1<<32), func(s int64) metav1.Time { return metav1.Unix(s, 0) }).AsAny(),
		reflect.TypeFor[metav1.FieldsV1]():   rapid.Just(metav1.FieldsV1{}).AsAny(),
		reflect.TypeFor[resource.Quantity](): rapid.Map(rapid.Int64(), func(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }).AsAny(),
	}})
}

func TestConversionLosesNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		original := anyOf[v1.Database]().Draw(t, "v1")
		between, back := new(v1alpha1.Database), new(v1.Database)
		Check(t, v1alpha1.FromV1(t.Context(), original.DeepCopyObject().(*v1.Database), between))
		Check(t, v1alpha1.ToV1(t.Context(), between, back))
		if diff := cmp.Diff(&original, back); diff != "" {
			t.Fatal(diff)
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		original := anyOf[v1alpha1.Database]().Draw(t, "v1alpha1")
		between, back := new(v1.Database), new(v1alpha1.Database)
		Check(t, v1alpha1.ToV1(t.Context(), original.DeepCopyObject().(*v1alpha1.Database), between))
		Check(t, v1alpha1.FromV1(t.Context(), between, back))
		if diff := cmp.Diff(&original, back); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestTheServerConvertsBothWays(t *testing.T) {
	t.Parallel()
	for name, crds := range map[string][]string{"the operator installs the CRD": nil, "the CRD was applied first": {"crds"}} {
		t.Run(name, func(t *testing.T) {
			c := deploy(t, crds...)
			Eventually(t, "the server uses the conversion webhook", func() error {
				probe := &v1alpha1.Database{ObjectMeta: named("probe"), Spec: v1alpha1.DatabaseSpec{DBEngine: v1.Redis}}
				if err := c.Create(t.Context(), probe, client.DryRunAll); err != nil {
					return err
				}
				return Holds(probe.Spec.Storage != nil) // defaulting saw the engine
			})
			Check(t, c.Create(t.Context(), &v1alpha1.Database{ObjectMeta: named("old"), Spec: v1alpha1.DatabaseSpec{
				DBEngine: v1.MySQL, Replicas: new(int32(3)), Storage: new(resource.MustParse("5Gi")),
			}}))
			stored := c.awaitPhase("old", v1.Pending, 0)
			if diff := cmp.Diff(v1.DatabaseSpec{Engine: v1.MySQL, Replicas: new(int32(3)), Storage: new(resource.MustParse("5Gi"))}, stored.Spec); diff != "" {
				t.Error(diff)
			}

			c.create("new", v1.Redis)
			before := c.awaitPhase("new", v1.Pending, 0)
			old := await(c, "new", "it can be read as v1alpha1", exists[*v1alpha1.Database])
			if old.Spec.DBEngine != v1.Redis || !cmp.Equal(old.Status, before.Status) {
				t.Errorf("as v1alpha1 it is %+v", old)
			}
			old.Labels = map[string]string{"written-by": "an-old-client"}
			Check(t, c.Update(t.Context(), old))
			after := c.awaitPhase("new", v1.Pending, 0)
			if diff := cmp.Diff(before.Spec, after.Spec); diff != "" || !cmp.Equal(after.Labels, old.Labels) {
				t.Errorf("after an old client's write the labels are %v, and the spec differs by %q", after.Labels, diff)
			}
		})
	}
}
