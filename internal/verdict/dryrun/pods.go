package dryrun

import (
	"context"
	"strings"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
)

// newPriorityPlugin knows the PriorityClasses that every cluster has.
func newPriorityPlugin(caches informers.SharedInformerFactory) (admission.MutationInterface, error) {
	plugin := priority.NewPlugin()
	plugin.SetExternalKubeInformerFactory(caches)
	for _, class := range schedulingv1.SystemPriorityClasses() {
		class = class.DeepCopy()
		schedulingv1.SetObjectDefaults_PriorityClass(class)
		if err := caches.Scheduling().V1().PriorityClasses().Informer().GetIndexer().Add(class); err != nil {
			return nil, err
		}
	}
	return plugin, nil
}

// admitPod runs the plugins that look up a Pod's classes and service account, in
// the cases where they need nothing that differs between clusters.
func (w *write) admitPod(ctx context.Context, pod *core.Pod) {
	if live, ok := w.live.(*core.Pod); ok {
		// Admission set these on create, from a class that is not known here. They may well be equal.
		if live.Spec.Priority == nil {
			pod.Spec.Priority = nil
		}
		if live.Spec.PreemptionPolicy == nil {
			pod.Spec.PreemptionPolicy = nil
		}
		w.refuse(w.plugins.priority.Admit(ctx, w.attributes(pod), w.interfaces))
		return
	}
	w.checkPriority(ctx, pod)
	if pod.Spec.Overhead != nil && pod.Spec.RuntimeClassName == nil {
		if err := runtimeclass.NewRuntimeClass().Validate(ctx, w.attributes(pod), w.interfaces); err != nil {
			w.causes = append(w.causes, Cause{Rule: forbidden, Field: "spec.overhead", Message: err.Error(), Hint: "remove it: admission copies it from the RuntimeClass"})
		}
	}
	if _, isMirror := pod.Annotations[core.MirrorPodAnnotationKey]; isMirror {
		w.refuse(serviceaccount.NewServiceAccount().Validate(ctx, w.attributes(pod), w.interfaces))
	}
}

func (w *write) checkPriority(ctx context.Context, pod *core.Pod) {
	class := pod.Spec.PriorityClassName
	if class != "" && !strings.HasPrefix(class, scheduling.SystemPriorityClassPrefix) {
		return
	}
	// The plugin's errors name no field, so it is asked about one at a time.
	admit := func(spec core.PodSpec) error {
		spec.PriorityClassName = class
		return w.plugins.priority.Admit(ctx, w.attributes(&core.Pod{ObjectMeta: pod.ObjectMeta, Spec: spec}), w.interfaces)
	}
	if err := admit(core.PodSpec{}); err != nil {
		w.causes = append(w.causes, Cause{Rule: notFound, Field: "spec.priorityClassName", Message: err.Error(), Hint: "only Kubernetes' own classes can start with " + scheduling.SystemPriorityClassPrefix})
		return
	}
	report := func(field string, err error, certain bool) {
		switch {
		case err == nil:
		case certain:
			w.causes = append(w.causes, Cause{Rule: forbidden, Field: field, Message: err.Error(), Hint: "remove it: admission copies it from the PriorityClass"})
		default:
			w.warn(Cause{Rule: clusterDependent, Field: field, Message: err.Error(), Hint: "the Pod is refused unless the cluster's default PriorityClass has this value; set priorityClassName instead"})
		}
	}
	if value := pod.Spec.Priority; value != nil {
		report("spec.priority", admit(core.PodSpec{Priority: value}), class != "" || *value > scheduling.HighestUserDefinablePriority)
	}
	if policy := pod.Spec.PreemptionPolicy; policy != nil {
		report("spec.preemptionPolicy", admit(core.PodSpec{PreemptionPolicy: policy}), class != "")
	}
}
