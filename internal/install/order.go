package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/crdkit/crdkit/internal/manifest"
)

type stage int

const (
	namespaces stage = iota
	// access also holds what a Pod is refused without.
	access
	builtIn
	// admission could refuse the others.
	admission
	custom
)

func (in installer) stages() []stage {
	if in.Wait == 0 {
		return []stage{namespaces, access, builtIn, custom, admission}
	}
	// Some operators are not ready until they have put a certificate in their webhook configurations.
	return []stage{namespaces, access, builtIn, admission, custom}
}

func stageOf(object *manifest.Object) stage {
	switch group := object.GroupVersionKind().Group; {
	case group == "" && object.Kind == "Namespace":
		return namespaces
	case group == "" && object.Kind == "ServiceAccount", group == "rbac.authorization.k8s.io", group == "scheduling.k8s.io", group == "node.k8s.io":
		return access
	case group == "admissionregistration.k8s.io":
		return admission
	case group == "apiregistration.k8s.io", scheme.Scheme.IsGroupRegistered(group):
		return builtIn
	}
	return custom
}

func (in installer) awaitDeployments(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, in.Wait)
	defer cancel()
	for _, object := range in.objects {
		if object.GroupVersionKind() != appsv1.SchemeGroupVersion.WithKind("Deployment") {
			continue
		}
		resource, err := in.resourceOf(object)
		if err != nil {
			return placed(object, err)
		}
		in.Say(object, "is awaited")
		err = wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			found, err := resource.Get(ctx, object.Name, metav1.GetOptions{})
			if err != nil {
				return false, err
			}
			var deployment appsv1.Deployment
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &deployment)
			return deployment.Status.ObservedGeneration >= deployment.Generation && slices.ContainsFunc(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
				return c.Type == appsv1.DeploymentAvailable && c.Status == corev1.ConditionTrue
			}), err
		})
		if err != nil {
			return placed(object, fmt.Errorf("it did not become Available, so no custom resource was applied: %w", err))
		}
	}
	return nil
}
