package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/crdkit/crdkit/internal/live/crdready"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	fieldManager = "crdkit"
	crdTimeout   = time.Minute
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// Options tune Apply.
type Options struct {
	// Namespace is where objects without one go. The default is "default".
	Namespace string
	// Wait limits each wait before a custom resource is applied: for Deployments, for a CRD
	// that one of them installs, and for a webhook. With zero, webhooks are registered last.
	Wait time.Duration
	// DryRun has the server try each write, and keep none.
	DryRun bool
	// Say, if set, receives progress messages about each object.
	Say func(object *manifest.Object, outcome string)
}

type installer struct {
	Options
	client  dynamic.Interface
	mapper  meta.ResettableRESTMapper
	objects []*manifest.Object
}

// Apply sends objects by server-side apply: CRDs first, until they are served,
// and then the other objects, stage by stage.
func Apply(ctx context.Context, config *rest.Config, objects []*manifest.Object, options Options) (err error) {
	if len(objects) == 0 {
		return nil
	}
	in := installer{Options: options, objects: objects}
	if in.Say == nil {
		in.Say = func(*manifest.Object, string) {}
	}
	if in.client, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	in.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(discoverer))
	if err := in.applyCRDs(ctx, config); err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(objects), IsCRD)
	for _, stage := range in.stages() {
		if stage == custom && in.Wait > 0 && !in.DryRun {
			if err := in.waitForDeployments(ctx); errors.Is(err, errNoNodes) {
				in.Wait = 0
			} else if err != nil {
				return err
			}
		}
		for _, object := range others {
			if stageOf(object) != stage {
				continue
			}
			if err := in.applyObject(ctx, object); err != nil {
				return withPosition(object, err)
			}
		}
	}
	return nil
}

func (in installer) applyCRDs(ctx context.Context, config *rest.Config) error {
	crds := CRDs(in.objects)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, crd := range crds {
		group.Go(func() error {
			_, err := apply(ctx, in.client.Resource(crdResource), crd, in.DryRun)
			if err == nil && !in.DryRun {
				waiting, cancel := context.WithTimeout(ctx, crdTimeout)
				defer cancel()
				err = crdready.Wait(waiting, config, crd.Name)
			}
			return withPosition(crd, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, crd := range crds {
		in.Say(crd, "applied")
	}
	return nil
}

func (in installer) resourceOf(object *manifest.Object) (dynamic.ResourceInterface, error) {
	kind := object.GroupVersionKind()
	mapping, err := in.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return in.client.Resource(mapping.Resource), nil
	}
	return in.client.Resource(mapping.Resource).Namespace(in.namespaceOf(object)), nil
}

func (in installer) namespaceOf(object *manifest.Object) string {
	return cmp.Or(object.Namespace, in.Namespace, metav1.NamespaceDefault)
}

func (in installer) applyObject(ctx context.Context, object *manifest.Object) error {
	resource, err := in.waitForResource(ctx, object)
	if err == nil {
		_, err = apply(ctx, resource, object, in.DryRun)
		if err != nil && !in.DryRun && !webhookIsDown(err) && in.bundleDefines(object) {
			// The server may have judged it by the old form of a CRD that was just updated.
			_ = wait.PollUntilContextTimeout(ctx, pollInterval, crdready.SettleTime, false, func(context.Context) (bool, error) {
				_, err = apply(ctx, resource, object, false)
				return err == nil, nil
			})
		}
	}
	if in.Wait > 0 && !in.DryRun && webhookIsDown(err) {
		// A Deployment is Available a little before its Service reaches it.
		in.Say(object, "is waiting for a webhook")
		_ = wait.PollUntilContextTimeout(ctx, pollInterval, in.Wait, false, func(context.Context) (bool, error) {
			_, err = apply(ctx, resource, object, false)
			return !webhookIsDown(err), nil
		})
	}
	if in.DryRun && err != nil && in.dependsOnBundle(object, err) {
		in.Say(object, "not tried, since it needs a CRD or namespace that is not applied yet")
		return nil
	}
	if err == nil {
		in.Say(object, "applied")
	}
	return err
}

func webhookIsDown(err error) bool {
	return apierrors.IsInternalError(err) && (upstream.WebhookCallFailed(err.Error()) || upstream.ConversionFailed(err.Error()))
}

// dependsOnBundle says whether a dry run may have failed only because the rest of the bundle was not really applied.
func (in installer) dependsOnBundle(object *manifest.Object, refusal error) bool {
	if in.bundleDefines(object) || meta.IsNoMatchError(refusal) && in.operatorMayInstallCRD(object) {
		return true
	}
	return apierrors.IsNotFound(refusal) && slices.ContainsFunc(in.objects, func(other *manifest.Object) bool {
		return other.Kind == "Namespace" && other.Name == in.namespaceOf(object)
	})
}

// DryRunCRD returns a CRD as it would be after Apply.
func DryRunCRD(ctx context.Context, client dynamic.Interface, crd *manifest.Object) (*unstructured.Unstructured, error) {
	return apply(ctx, client.Resource(crdResource), crd, true)
}

func apply(ctx context.Context, resource dynamic.ResourceInterface, object *manifest.Object, dryRun bool) (*unstructured.Unstructured, error) {
	content := &unstructured.Unstructured{Object: object.Content}
	// These tie an exported manifest to the cluster that it came from.
	content.SetResourceVersion("")
	content.SetUID("")
	content.SetManagedFields(nil)
	if object.Name == "" {
		return nil, errors.New("it has no metadata.name, which applying needs")
	}
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return resource.Apply(ctx, object.Name, content, options)
}

func withPosition(object *manifest.Object, err error) error {
	if err == nil {
		return nil
	}
	if object.Sensitive() {
		// The server quotes a value that does not fit its field.
		secrets := new(report.Secrets)
		secrets.AddObject(object.Content)
		err = errors.New(secrets.Hide(upstream.WithoutDecodedValue(err.Error()), report.WordLength))
	}
	return fmt.Errorf("%s: %s %s: %w", object.Position(), object.Kind, object.Name, err)
}
