package main

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
)

// maxNameLength leaves room in a label's 63 characters for the revision hash that
// a StatefulSet adds to its name. With more, its Pods are refused.
const maxNameLength = 52

var enginePath, storagePath = field.NewPath("spec", "engine"), field.NewPath("spec", "storage")

// setDefaults fills in what a schema cannot, because it depends on another field.
func setDefaults(_ context.Context, db *v1.Database) error {
	// An unknown engine is refused by the schema, which is checked after this.
	if engine, known := engines[db.Spec.Engine]; known && db.Spec.Storage == nil {
		db.Spec.Storage = &engine.defaultStorage
	}
	return nil
}

func validate(_ context.Context, old, db *v1.Database) error {
	var errs field.ErrorList
	if old == nil {
		errs = append(validateName(db.Name), validateStorage(db.Spec)...)
	} else {
		errs = validateUpdate(old.Spec, db.Spec)
	}
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(v1.GroupVersion.WithKind("Database").GroupKind(), db.Name, errs)
}

func validateName(name string) (errs field.ErrorList) {
	path := field.NewPath("metadata", "name")
	if len(name) > maxNameLength {
		errs = append(errs, field.TooLong(path, name, maxNameLength))
	}
	for _, message := range validation.IsDNS1035Label(name) {
		errs = append(errs, field.Invalid(path, name, "it names a Service too: "+message))
	}
	return errs
}

func validateStorage(spec v1.DatabaseSpec) field.ErrorList {
	minimum, size := engines[spec.Engine].minStorage, storageOf(spec)
	if size.Cmp(minimum) < 0 {
		return field.ErrorList{field.Invalid(storagePath, size.String(), fmt.Sprintf("%s needs at least %s", spec.Engine, &minimum))}
	}
	return nil
}

func validateUpdate(old, spec v1.DatabaseSpec) (errs field.ErrorList) {
	if old.Engine != spec.Engine {
		errs = append(errs, field.Forbidden(enginePath, fmt.Sprintf("it must stay %s, whose data is on the volumes", old.Engine)))
	}
	if size := storageOf(old); !equality.Semantic.DeepEqual(size, storageOf(spec)) {
		errs = append(errs, field.Forbidden(storagePath, fmt.Sprintf("it must stay %s, since a StatefulSet cannot resize its volumes", &size)))
	}
	return errs
}

// storageOf allows for a Database that was made while no webhook was registered.
func storageOf(spec v1.DatabaseSpec) resource.Quantity {
	if spec.Storage == nil {
		return engines[spec.Engine].defaultStorage
	}
	return *spec.Storage
}
