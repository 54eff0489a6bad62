package dryrun

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
)

// create takes the steps of upstream's create handler.
func (w *write) create(ctx context.Context, object runtime.Object) {
	w.checkNamespace()
	w.refuse(w.post(w.context(ctx, "create"), object))
}

func (w *write) post(ctx context.Context, object runtime.Object) error {
	creater, ok := w.storage.(rest.Creater)
	if !ok {
		return apierrors.NewMethodNotSupported(w.resource.GroupResource(), "create")
	}
	object, err := w.adoptManagedFields(object)
	if err != nil {
		return err
	}
	metadata, err := meta.Accessor(object)
	if err != nil {
		return err
	}
	rest.WipeObjectMetaSystemFields(metadata)
	if err := w.mutate(ctx, object, metadata); err != nil {
		return err
	}
	_, err = creater.Create(ctx, object, w.validate, &metav1.CreateOptions{DryRun: dryRun})
	return err
}

// adoptManagedFields lets the field manager repair or drop entries in the
// manifest's managedFields. The entries that it adds itself are always valid, so
// this slow step is skipped for a manifest that has none.
func (w *write) adoptManagedFields(object runtime.Object) (runtime.Object, error) {
	metadata, err := meta.Accessor(object)
	if err != nil || len(metadata.GetManagedFields()) == 0 {
		return object, err
	}
	manager, err := w.fieldManager()
	if err != nil {
		return nil, err
	}
	empty, err := w.interfaces.GetObjectCreater().New(w.kind)
	if err != nil {
		return nil, err
	}
	if managed, err := manager.Update(empty, object, fieldManagerName); err == nil {
		return managed, nil
	}
	// As UpdateNoErrors does, without its log line.
	metadata.SetManagedFields(nil)
	return object, nil
}
