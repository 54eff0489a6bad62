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

// longestName leaves room in a label's 63 characters for the revision hash that
// a StatefulSet adds to its name. With more, its Pods are refused.
const longestName = 52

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
	var faults field.ErrorList
	if old == nil {
		faults = append(nameFaults(db.Name), storageFaults(db.Spec)...)
	} else {
		faults = changeFaults(old.Spec, db.Spec)
	}
	if len(faults) == 0 {
		return nil
	}
	return apierrors.NewInvalid(v1.GroupVersion.WithKind("Database").GroupKind(), db.Name, faults)
}

func nameFaults(name string) (faults field.ErrorList) {
	path := field.NewPath("metadata", "name")
	if len(name) > longestName {
		faults = append(faults, field.TooLong(path, name, longestName))
	}
	for _, fault := range validation.IsDNS1035Label(name) {
		faults = append(faults, field.Invalid(path, name, "it names a Service too: "+fault))
	}
	return faults
}

func storageFaults(spec v1.DatabaseSpec) field.ErrorList {
	least, size := engines[spec.Engine].leastStorage, storageOf(spec)
	if size.Cmp(least) < 0 {
		return field.ErrorList{field.Invalid(storagePath, size.String(), fmt.Sprintf("%s needs at least %s", spec.Engine, &least))}
	}
	return nil
}

func changeFaults(old, spec v1.DatabaseSpec) (faults field.ErrorList) {
	if old.Engine != spec.Engine {
		faults = append(faults, field.Forbidden(enginePath, fmt.Sprintf("it must stay %s, whose data is on the volumes", old.Engine)))
	}
	if size := storageOf(old); !equality.Semantic.DeepEqual(size, storageOf(spec)) {
		faults = append(faults, field.Forbidden(storagePath, fmt.Sprintf("it must stay %s, since a StatefulSet cannot resize its volumes", &size)))
	}
	return faults
}

// storageOf allows for a Database that was made while no webhook was registered.
func storageOf(spec v1.DatabaseSpec) resource.Quantity {
	if spec.Storage == nil {
		return engines[spec.Engine].defaultStorage
	}
	return *spec.Storage
}
