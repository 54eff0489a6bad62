package dryrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
)

func (w *write) addDefaultLimits(ctx context.Context, attributes admission.Attributes) error {
	plugin, err := w.limitRanger(attributes)
	if plugin == nil {
		return err
	}
	return plugin.Admit(ctx, attributes, w.interfaces)
}

func (w *write) checkLimits(ctx context.Context, attributes admission.Attributes) {
	plugin, err := w.limitRanger(attributes)
	if plugin != nil {
		err = plugin.Validate(ctx, attributes, w.interfaces)
	}
	w.refuse(err)
}

// limitRanger is nil if no LimitRange applies. Clusters cannot share the plugin, since it caches by namespace.
func (w *write) limitRanger(attributes admission.Attributes) (*limitranger.LimitRanger, error) {
	limits := w.server.enforced().limits[w.namespace]
	if len(limits) == 0 || !new(limitranger.DefaultLimitRangerActions).SupportsAttributes(attributes) {
		return nil, nil
	}
	plugin, err := limitranger.NewLimitRanger(&limitActions{write: w, attributes: attributes})
	if err != nil {
		return nil, err
	}
	plugin.SetExternalKubeInformerFactory(w.plugins.emptyCaches)
	plugin.SetExternalKubeClientSet(&admissionClient{limits: limits})
	return plugin, nil
}

// limitActions adds upstream's errors to a write, each at its field and in a fixed order.
type limitActions struct {
	limitranger.DefaultLimitRangerActions
	write      *write
	attributes admission.Attributes
}

func (a *limitActions) ValidateLimit(limits *corev1.LimitRange, resource string, object runtime.Object) error {
	all := messagesOf(a.DefaultLimitRangerActions.ValidateLimit(limits, resource, object))
	if len(all) == 0 {
		return nil
	}
	pod, ok := object.(*core.Pod)
	if !ok {
		a.refuse(limits, "spec.resources", all)
		return nil
	}
	// The errors name no container, so upstream is asked about one at a time.
	perContainer := limits.DeepCopy()
	perContainer.Spec.Limits = slices.DeleteFunc(perContainer.Spec.Limits, func(item corev1.LimitRangeItem) bool { return item.Type != corev1.LimitTypeContainer })
	rest := all.Clone()
	locate := func(list string, containers []core.Container) {
		for i := range containers {
			own := all.Intersection(messagesOf(limitranger.PodValidateLimitFunc(perContainer, &core.Pod{Spec: core.PodSpec{Containers: containers[i : i+1]}})))
			a.refuse(limits, fmt.Sprintf("spec.%s[%d].resources", list, i), own)
			rest = rest.Difference(own)
		}
	}
	locate("initContainers", pod.Spec.InitContainers)
	locate("containers", pod.Spec.Containers)
	a.refuse(limits, "spec.containers", rest)
	return nil
}

func (a *limitActions) refuse(limits *corev1.LimitRange, field string, messages sets.Set[string]) {
	var errs []error
	for _, message := range sets.List(messages) {
		errs = append(errs, errors.New(message))
	}
	if len(errs) > 0 {
		message := admission.NewForbidden(a.attributes, utilerrors.NewAggregate(errs)).Error()
		a.write.deny(Cause{Rule: forbidden, Field: field, Message: message, Hint: "see LimitRange " + limits.Name})
	}
}

func messagesOf(err error) sets.Set[string] {
	messages := sets.New[string]()
	if all := utilerrors.Flatten(utilerrors.NewAggregate([]error{err})); all != nil {
		for _, err := range all.Errors() {
			messages.Insert(err.Error())
		}
	}
	return messages
}
