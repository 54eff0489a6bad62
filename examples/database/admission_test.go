package main

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/examples/database/api/v1alpha1"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestDefaultsDependOnTheEngine(t *testing.T) {
	t.Parallel()
	c := deploy(t)
	for engine, storage := range map[v1.Engine]string{v1.Postgres: "10Gi", v1.MySQL: "10Gi", v1.Redis: "1Gi"} {
		if spec := c.create(string(engine), engine).Spec; spec.Storage.String() != storage || *spec.Replicas != 1 {
			t.Errorf("%s got %d of %s, want 1 of %s", engine, *spec.Replicas, spec.Storage, storage)
		}
		old := &v1alpha1.Database{ObjectMeta: named("old-" + string(engine)), Spec: v1alpha1.DatabaseSpec{DBEngine: engine}}
		Check(t, c.Create(t.Context(), old))
		if old.Spec.Storage.String() != storage {
			t.Errorf("as v1alpha1 %s got %s, want %s", engine, old.Spec.Storage, storage)
		}
	}
}

func TestValidation(t *testing.T) {
	t.Parallel()
	c := deploy(t)
	refused := func(err error, message string) {
		t.Helper()
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want a refusal with %q", err, message)
		}
	}
	small := new(resource.MustParse("100Mi"))
	for message, db := range map[string]client.Object{
		`Unsupported value: "oracle"`: database("a", "oracle"),
		"it names a Service too":      database("a.b", v1.Redis),
		"more than 52":                database(strings.Repeat("a", 53), v1.Redis),
		"spec.replicas":               &v1.Database{ObjectMeta: named("a"), Spec: v1.DatabaseSpec{Engine: v1.Redis, Replicas: new(int32(0))}},
		"postgres needs at least 1Gi": &v1.Database{ObjectMeta: named("a"), Spec: v1.DatabaseSpec{Engine: v1.Postgres, Storage: small}},
		"mysql needs at least 1Gi":    &v1alpha1.Database{ObjectMeta: named("a"), Spec: v1alpha1.DatabaseSpec{DBEngine: v1.MySQL, Storage: small}},
	} {
		refused(c.Create(t.Context(), db), message)
	}
	Check(t, c.Create(t.Context(), &v1.Database{ObjectMeta: named(strings.Repeat("a", 52)), Spec: v1.DatabaseSpec{Engine: v1.Redis, Storage: small}}))

	db := c.create("orders", v1.Postgres)
	refused(c.patch(db, `{"spec": {"engine": "mysql"}}`), "must stay postgres")
	refused(c.patch(&v1alpha1.Database{ObjectMeta: named("orders")}, `{"spec": {"dbEngine": "mysql"}}`), "must stay postgres")
	refused(c.patch(db, `{"spec": {"storage": "20Gi"}}`), "must stay 10Gi")
	Check(t, c.patch(db, `{"spec": {"storage": "10240Mi", "replicas": 2}}`))
}
