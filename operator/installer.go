package operator

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdkit/crdkit/internal/live/crdready"
)

// Installer puts CRDs into a cluster. The zero value creates those that are
// missing, and never changes or deletes one. If one that it leaves alone differs
// from the program's, it says so through the context's logger.
type Installer struct {
	// Overwrite replaces the spec of a CRD that exists, and adds to its labels and
	// annotations. An older operator that starts then takes newer fields away.
	// If that changes a version, Install waits two seconds for the server to use it.
	Overwrite bool
	// DeleteAtShutdown deletes the CRDs that this installation created, and with
	// them all of their objects. It is for development.
	DeleteAtShutdown bool
}

// Install returns once the CRDs are served, retrying transient errors for up
// to a minute. Call uninstall at shutdown: it does what DeleteAtShutdown asks.
// [Setup] does both.
func (i Installer) Install(ctx context.Context, config *rest.Config, crds ...*apiextensionsv1.CustomResourceDefinition) (uninstall func(context.Context) error, err error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	var created cleanup
	var versionChanged bool
	for _, crd := range crds {
		if err := retry(ctx, func() error { return i.put(ctx, c, crd, &created, &versionChanged) }); err != nil {
			return nil, errors.Join(fmt.Errorf("installing the CRD %s: %w", crd.Name, err), created.run(ctx))
		}
	}
	// Until the server has settled, it silently drops new fields from writes.
	if versionChanged {
		if err := crdready.Settle(ctx, 0); err != nil {
			return nil, errors.Join(err, created.run(ctx))
		}
	}
	waiting, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	for _, crd := range crds {
		if err := crdready.Wait(waiting, config, crd.Name); err != nil {
			return nil, errors.Join(fmt.Errorf("waiting for the CRD %s: %w", crd.Name, err), created.run(ctx))
		}
	}
	return created.run, nil
}

func (i Installer) put(ctx context.Context, c client.Client, wanted *apiextensionsv1.CustomResourceDefinition, created *cleanup, versionChanged *bool) error {
	live := new(apiextensionsv1.CustomResourceDefinition)
	err := c.Get(ctx, client.ObjectKeyFromObject(wanted), live)
	switch {
	case apierrors.IsNotFound(err):
		live = wanted.DeepCopy()
		if err := c.Create(ctx, live); err != nil || !i.DeleteAtShutdown {
			return err
		}
		created.add(func(ctx context.Context) error { return deleteByUID(ctx, c, live) })
		return nil
	case err != nil:
		return err
	case live.DeletionTimestamp != nil:
		return apierrors.NewServiceUnavailable("the CRD of this name is still being deleted")
	case !i.Overwrite:
		if storage, err := apihelpers.GetCRDStorageVersion(wanted); err == nil && !apihelpers.HasServedCRDVersion(live, storage) && apihelpers.HasServedCRDVersion(wanted, storage) {
			return fmt.Errorf("the one in the cluster does not serve %s: upgrade it, or set Installer.Overwrite", storage)
		}
		return logDrift(ctx, wanted, live)
	}
	oldVersions := live.Spec.Versions
	live.Spec = *wanted.Spec.DeepCopy()
	live.Labels, live.Annotations = labels.Merge(live.Labels, wanted.Labels), labels.Merge(live.Annotations, wanted.Annotations)
	err = c.Update(ctx, live)
	*versionChanged = *versionChanged || !equality.Semantic.DeepEqual(oldVersions, live.Spec.Versions)
	return err
}

// deleteByUID deletes an object unless it has been replaced by another of the same name.
func deleteByUID(ctx context.Context, c client.Client, object client.Object) error {
	return retry(ctx, func() error {
		err := c.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
		if apierrors.IsConflict(err) {
			return nil
		}
		return client.IgnoreNotFound(err)
	})
}
