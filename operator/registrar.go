package operator

import (
	"context"
	"errors"
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdkit/crdkit/internal/live/crdready"
)

// registrar writes a Registration to the cluster, and can remove it again.
type registrar struct {
	client client.Client

	mu        sync.Mutex
	current   Registration
	withdrawn bool
	// stored holds each configuration that was written, even if a later registration fails.
	stored map[types.UID]client.Object
	// replacedConversions are the conversion webhooks in the cluster that ours replaced.
	replacedConversions map[string]*apiextensionsv1.CustomResourceConversion
}

func newRegistrar(c client.Client) *registrar {
	return &registrar{client: c, stored: map[types.UID]client.Object{}, replacedConversions: map[string]*apiextensionsv1.CustomResourceConversion{}}
}

func (r *registrar) register(ctx context.Context, wanted Registration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.withdrawn {
		return nil
	}
	r.current = wanted
	err := errors.Join(
		r.put(ctx, &r.current.Mutating, len(wanted.Mutating.Webhooks) > 0),
		r.put(ctx, &r.current.Validating, len(wanted.Validating.Webhooks) > 0))
	var hadNoWebhook bool
	for name, conversion := range wanted.Conversions {
		err = errors.Join(err, r.convert(ctx, name, func(crd *apiextensionsv1.CustomResourceDefinition) {
			if old := crd.Spec.Conversion; old == nil || old.Webhook == nil {
				hadNoWebhook = true
			} else if old.Webhook.ClientConfig.Service != nil {
				r.replacedConversions[name] = old
			}
			crd.Spec.Conversion = conversion.DeepCopy()
		}))
	}
	// Until the server has settled, it converts without the webhook, and silently drops fields.
	if err == nil && hadNoWebhook {
		return crdready.Settle(ctx, 0)
	}
	return err
}

// put replaces a configuration or, if it is not needed, removes one that an
// earlier release of the operator left.
func (r *registrar) put(ctx context.Context, wanted client.Object, needed bool) error {
	if wanted.GetName() == "" && !needed {
		return nil
	}
	err := retry(ctx, func() error {
		live := wanted.DeepCopyObject().(client.Object)
		switch err := r.client.Get(ctx, client.ObjectKeyFromObject(wanted), live); {
		case !needed && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)):
			return nil // an operator needs no rights over what it does not use
		case apierrors.IsNotFound(err):
			wanted.SetResourceVersion("")
			return r.client.Create(ctx, wanted)
		case err != nil:
			return err
		case !needed:
			return deleteByUID(ctx, r.client, live)
		}
		wanted.SetResourceVersion(live.GetResourceVersion())
		wanted.SetLabels(labels.Merge(live.GetLabels(), wanted.GetLabels()))
		wanted.SetAnnotations(labels.Merge(live.GetAnnotations(), wanted.GetAnnotations()))
		return r.client.Update(ctx, wanted)
	})
	if err != nil {
		return fmt.Errorf("registering the webhook configuration %s: %w", wanted.GetName(), err)
	}
	if needed {
		r.stored[wanted.GetUID()] = wanted.DeepCopyObject().(client.Object)
	}
	return nil
}

// convert changes the conversion of a CRD, if that is installed.
func (r *registrar) convert(ctx context.Context, name string, change func(*apiextensionsv1.CustomResourceDefinition)) error {
	err := retry(ctx, func() error {
		crd := new(apiextensionsv1.CustomResourceDefinition)
		if err := r.client.Get(ctx, client.ObjectKey{Name: name}, crd); err != nil {
			return client.IgnoreNotFound(err)
		}
		before := crd.DeepCopy()
		if change(crd); equality.Semantic.DeepEqual(before.Spec, crd.Spec) {
			return nil
		}
		return r.client.Patch(ctx, crd, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
	if err != nil {
		return fmt.Errorf("setting the conversion of the CRD %s: %w", name, err)
	}
	return nil
}

// withdraw removes the configurations, and gives each CRD back to the Service
// that converted for it. A CRD that had none keeps ours, and so gives errors for
// its other versions. With no conversion it would silently drop their fields.
func (r *registrar) withdraw(ctx context.Context) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.withdrawn = true
	for _, configuration := range r.stored {
		err = errors.Join(err, deleteByUID(ctx, r.client, configuration))
	}
	for name, conversion := range r.replacedConversions {
		err = errors.Join(err, r.convert(ctx, name, func(crd *apiextensionsv1.CustomResourceDefinition) { crd.Spec.Conversion = conversion }))
	}
	return err
}
