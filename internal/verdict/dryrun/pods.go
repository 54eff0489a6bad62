package dryrun

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"
)

// The plugins that look up a Pod's classes and service account run only where
// they need nothing that the cluster may have and the input lacks.

// priorityClasses is upstream's plugin, with the classes that it knows.
type priorityClasses struct {
	plugin *priority.Plugin
	names  sets.Set[string]
	// globalDefault names the class of Pods that name none, if that is known.
	globalDefault string
}

// newPriorityClasses adds those that every cluster has.
func newPriorityClasses(classes []*schedulingv1.PriorityClass) (*priorityClasses, error) {
	for _, class := range schedulingdefaults.SystemPriorityClasses() {
		class = class.DeepCopy()
		schedulingdefaults.SetObjectDefaults_PriorityClass(class)
		classes = append(classes, class)
	}
	p := &priorityClasses{plugin: priority.NewPlugin(), names: sets.New[string]()}
	caches := informers.NewSharedInformerFactory(new(admissionClient), 0)
	p.plugin.SetExternalKubeInformerFactory(caches)
	for _, class := range classes {
		if class.GlobalDefault {
			if p.globalDefault != "" {
				continue // the server refuses a second one
			}
			p.globalDefault = class.Name
		}
		p.names.Insert(class.Name)
		if err := caches.Scheduling().V1().PriorityClasses().Informer().GetIndexer().Add(class); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (w *write) admitPriority(ctx context.Context, attributes admission.Attributes) error {
	pod, ok := attributes.GetObject().(*core.Pod)
	if !ok {
		return nil
	}
	enforced := w.server.enforced()
	classes := cmp.Or(enforced.priorities, w.plugins.systemPriorities)
	if live, ok := w.live.(*core.Pod); ok {
		// Admission set these on create, from a class that is not known here. They may well be equal.
		if live.Spec.Priority == nil {
			pod.Spec.Priority = nil
		}
		if live.Spec.PreemptionPolicy == nil {
			pod.Spec.PreemptionPolicy = nil
		}
		return classes.plugin.Admit(ctx, attributes, w.interfaces)
	}
	if w.checkPriority(ctx, classes, pod) && enforced != nothingEnforced {
		return classes.plugin.Admit(ctx, attributes, w.interfaces)
	}
	return nil
}

// checkPriority says whether a new Pod's class is known, and agrees with the Pod.
func (w *write) checkPriority(ctx context.Context, classes *priorityClasses, pod *core.Pod) (ok bool) {
	class := cmp.Or(pod.Spec.PriorityClassName, classes.globalDefault)
	if class != "" && !classes.names.Has(class) && !strings.HasPrefix(class, scheduling.SystemPriorityClassPrefix) {
		return false
	}
	// The plugin's errors name no field, so it is asked about one at a time.
	admit := func(spec core.PodSpec) error {
		spec.PriorityClassName = class
		return classes.plugin.Admit(ctx, w.attributes(&core.Pod{ObjectMeta: pod.ObjectMeta, Spec: spec}), w.interfaces)
	}
	if err := admit(core.PodSpec{}); err != nil {
		w.deny(Cause{Rule: notFound, Field: "spec.priorityClassName", Message: err.Error(), Hint: "only Kubernetes' own classes can start with " + scheduling.SystemPriorityClassPrefix})
		return false
	}
	ok = true
	report := func(field string, err error, certain bool) {
		switch ok = ok && err == nil; {
		case err == nil:
		case certain:
			w.deny(Cause{Rule: forbidden, Field: field, Message: err.Error(), Hint: "remove it: admission copies it from the PriorityClass"})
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
	return ok
}

// checkDefaultPriority refuses a second default class. The plugin would refuse the first too, since it already has that.
func (w *write) checkDefaultPriority(ctx context.Context, attributes admission.Attributes) {
	if classes := w.server.enforced().priorities; classes != nil && w.name != classes.globalDefault {
		if err := classes.plugin.Validate(ctx, attributes, w.interfaces); err != nil {
			w.deny(Cause{Rule: forbidden, Field: "globalDefault", Message: err.Error()})
		}
	}
}

// runtimeClassIsKnown is also true for a Pod that names none.
func (w *write) runtimeClassIsKnown(pod *core.Pod) bool {
	return pod.Spec.RuntimeClassName == nil || w.server.enforced().runtimes[*pod.Spec.RuntimeClassName] != nil
}

const overheadHint = "remove it: admission copies it from the RuntimeClass"

func (w *write) admitRuntimeClass(ctx context.Context, attributes admission.Attributes) error {
	pod, ok := attributes.GetObject().(*core.Pod)
	if !ok || w.live != nil || pod.Spec.RuntimeClassName == nil || !w.runtimeClassIsKnown(pod) {
		return nil
	}
	// The plugin's errors name no field, and it picks one conflict at random. So it is asked about one
	// field at a time, and each that it refuses is removed, so that the rest is still admitted.
	refuses := func(field, hint string, spec core.PodSpec) bool {
		spec.RuntimeClassName = pod.Spec.RuntimeClassName
		err := w.plugins.runtimeClass.Admit(ctx, w.attributes(&core.Pod{ObjectMeta: pod.ObjectMeta, Spec: spec}), w.interfaces)
		if err != nil {
			w.deny(Cause{Rule: forbidden, Field: field, Message: err.Error(), Hint: hint})
		}
		return err != nil
	}
	if refuses("spec.overhead", overheadHint, core.PodSpec{Overhead: pod.Spec.Overhead}) {
		pod.Spec.Overhead = nil
	}
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		if refuses("spec.nodeSelector["+key+"]", "", core.PodSpec{NodeSelector: map[string]string{key: pod.Spec.NodeSelector[key]}}) {
			delete(pod.Spec.NodeSelector, key)
		}
	}
	return w.plugins.runtimeClass.Admit(ctx, attributes, w.interfaces)
}

// checkPod runs these plugins' validation. It runs for a previous manifest too, since no server can have stored a Pod that fails it.
func (w *write) checkPod(ctx context.Context, pod *core.Pod) {
	if w.runtimeClassIsKnown(pod) {
		if err := w.plugins.runtimeClass.Validate(ctx, w.attributes(pod), w.interfaces); err != nil {
			w.deny(Cause{Rule: forbidden, Field: "spec.overhead", Message: err.Error(), Hint: overheadHint})
		}
	}
	if _, isMirror := pod.Annotations[core.MirrorPodAnnotationKey]; isMirror {
		w.refuse(serviceaccount.NewServiceAccount().Validate(ctx, w.attributes(pod), w.interfaces))
	}
}
