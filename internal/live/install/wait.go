package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const pollInterval = 200 * time.Millisecond

func isDeployment(object *manifest.Object) bool {
	return object.GroupVersionKind() == appsv1.SchemeGroupVersion.WithKind("Deployment")
}

// waitForResource finds an object's resource, even if its CRD was installed after
// discovery was cached. If an operator may yet install the CRD, it waits for that.
func (in installer) waitForResource(ctx context.Context, object *manifest.Object) (dynamic.ResourceInterface, error) {
	resource, err := in.resourceOf(object)
	if !meta.IsNoMatchError(err) || in.DryRun {
		return resource, err
	}
	retry := func(context.Context) (bool, error) {
		in.mapper.Reset()
		resource, err = in.resourceOf(object)
		return !meta.IsNoMatchError(err), nil
	}
	if done, _ := retry(ctx); done || !in.operatorMayInstallCRD(object) {
		return resource, err
	}
	in.Say(object, "is waiting for an operator to install its CRD")
	if stopped := wait.PollUntilContextTimeout(ctx, pollInterval, in.Wait, false, retry); stopped != nil {
		return nil, fmt.Errorf("%w, and no operator installed its CRD: %w", err, stopped)
	}
	return resource, err
}

// operatorMayInstallCRD says whether the bundle has a Deployment to wait for, and no CRD for a custom resource.
func (in installer) operatorMayInstallCRD(object *manifest.Object) bool {
	return in.Wait > 0 && stageOf(object) == custom && slices.ContainsFunc(in.objects, isDeployment) && !in.bundleDefines(object)
}

func (in installer) bundleDefines(object *manifest.Object) bool {
	kind := object.GroupVersionKind().GroupKind()
	return slices.ContainsFunc(in.objects, func(other *manifest.Object) bool { return IsCRD(other) && other.Defines() == kind })
}

// NeedsOperator says whether a bundle has custom resources that should wait for its Deployments:
// it has webhooks or lacks a CRD, and one of the Deployments has an image that really runs.
func NeedsOperator(objects []*manifest.Object, runs func(image string) bool) bool {
	in := installer{objects: objects}
	hasWebhooks := slices.ContainsFunc(objects, func(object *manifest.Object) bool {
		conversion, _, _ := unstructured.NestedString(object.Content, "spec", "conversion", "strategy")
		return IsCRD(object) && conversion == "Webhook" || stageOf(object) == admission && strings.HasSuffix(object.Kind, "WebhookConfiguration")
	})
	hasOperator := slices.ContainsFunc(objects, func(object *manifest.Object) bool {
		var deployment appsv1.Deployment
		return isDeployment(object) && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Content, &deployment) == nil &&
			slices.ContainsFunc(deployment.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return runs(c.Image) })
	})
	return hasOperator && slices.ContainsFunc(objects, func(object *manifest.Object) bool {
		return !IsCRD(object) && stageOf(object) == custom && (hasWebhooks || !in.bundleDefines(object))
	})
}

// waitForDeployments returns errNoNodes if nothing would ever make them Available.
func (in installer) waitForDeployments(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, in.Wait)
	defer cancel()
	for _, object := range in.objects {
		if !isDeployment(object) {
			continue
		}
		resource, err := in.resourceOf(object)
		if err != nil {
			return withPosition(object, err)
		}
		in.Say(object, "is not Available yet; waiting for it")
		checkNodesAt := time.Now().Add(controllerGrace)
		err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
			found, err := resource.Get(ctx, object.Name, metav1.GetOptions{})
			if err != nil {
				return false, err
			}
			var deployment appsv1.Deployment
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &deployment)
			if err == nil && deployment.Status.ObservedGeneration < deployment.Generation && time.Now().After(checkNodesAt) {
				if checkNodesAt = time.Now().Add(controllerGrace); in.runsNoPods(ctx, deployment.Namespace) {
					return false, errNoNodes
				}
			}
			return deployment.Status.ObservedGeneration >= deployment.Generation && slices.ContainsFunc(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
				return c.Type == appsv1.DeploymentAvailable && c.Status == corev1.ConditionTrue
			}), err
		})
		if errors.Is(err, errNoNodes) {
			in.Say(object, fmt.Sprintf("cannot become Available: %v; going on without waiting", err))
			return err
		}
		if err != nil {
			return withPosition(object, fmt.Errorf("it did not become Available, so no custom resource was applied: %w", err))
		}
	}
	return nil
}
