package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// AddFinalizer puts a finalizer on an object, unless it is there. An object that
// is out of date gives a conflict, so that nobody else's finalizer is lost.
func AddFinalizer(ctx context.Context, c client.Client, object client.Object, finalizer string) error {
	if patch := patchFor(object, func() { controllerutil.AddFinalizer(object, finalizer) }); patch != nil {
		return c.Patch(ctx, object, patch)
	}
	return nil
}

// RemoveFinalizer takes a finalizer off an object, if it is there. It is no error
// if the object is gone.
func RemoveFinalizer(ctx context.Context, c client.Client, object client.Object, finalizer string) error {
	if patch := patchFor(object, func() { controllerutil.RemoveFinalizer(object, finalizer) }); patch != nil {
		return client.IgnoreNotFound(c.Patch(ctx, object, patch))
	}
	return nil
}
