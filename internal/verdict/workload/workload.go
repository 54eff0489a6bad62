// Package workload makes the objects that a workload's controller would create.
//
// It follows the controllers of k8s.io/kubernetes/pkg/controller, and calls the
// parts that they export. Tests compare it with the running controllers.
package workload

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/kubernetes/pkg/controller"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	labelsutil "k8s.io/kubernetes/pkg/util/labels"
)

// NameField is the source of all that a controller makes from the workload's name.
const NameField = "metadata.name"

const (
	// hash stands for that of a template. It changes with each revision, and most are this long, the longest.
	hash = "xxxxxxxxxx"
	// nodeName stands for the node of a DaemonSet's Pod.
	nodeName = "node"
)

var (
	podKind                   = corev1.SchemeGroupVersion.WithKind("Pod")
	claimKind                 = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	replicationControllerKind = corev1.SchemeGroupVersion.WithKind("ReplicationController")
	deploymentKind            = appsv1.SchemeGroupVersion.WithKind("Deployment")
	replicaSetKind            = appsv1.SchemeGroupVersion.WithKind("ReplicaSet")
	statefulSetKind           = appsv1.SchemeGroupVersion.WithKind("StatefulSet")
	daemonSetKind             = appsv1.SchemeGroupVersion.WithKind("DaemonSet")
	jobKind                   = batchv1.SchemeGroupVersion.WithKind("Job")
	cronJobKind               = batchv1.SchemeGroupVersion.WithKind("CronJob")
)

// Is says whether a kind's objects have Children.
func Is(kind schema.GroupKind) bool {
	switch kind {
	case replicationControllerKind.GroupKind(), deploymentKind.GroupKind(), replicaSetKind.GroupKind(), statefulSetKind.GroupKind(),
		daemonSetKind.GroupKind(), jobKind.GroupKind(), cronJobKind.GroupKind():
		return true
	}
	return false
}

// Child is an object that a controller creates. It may be a workload too.
type Child struct {
	Kind   schema.GroupVersionKind
	Object runtime.Object
	// Controller names the service account that creates it.
	Controller string
	// Source returns the field of the workload that one of the child's fields was made from.
	// The empty field means the whole child.
	Source func(field string) string
}

// Children takes a valid workload as the server stored it, and may change it. Where Pods are
// numbered it returns the last, which has the longest name. One that is scaled to zero has a Pod too.
func Children(workload runtime.Object) ([]Child, error) {
	switch w := workload.(type) {
	case *appsv1.Deployment:
		return []Child{replicaSetOf(w)}, nil
	case *appsv1.ReplicaSet:
		return plainPodOf(w, replicaSetKind, &w.Spec.Template, "replicaset-controller")
	case *corev1.ReplicationController:
		return plainPodOf(w, replicationControllerKind, w.Spec.Template, "replication-controller")
	case *appsv1.DaemonSet:
		generation, _ := daemonutil.GetTemplateGeneration(w) // the controller goes on without one too
		template := daemonutil.CreatePodTemplate(w.Spec.Template, generation, hash)
		template.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(template.Spec.Affinity, nodeName)
		return plainPodOf(w, daemonSetKind, &template, "daemon-set-controller")
	case *appsv1.StatefulSet:
		return podAndClaimsOf(w)
	case *batchv1.Job:
		return podOfJob(w)
	case *batchv1.CronJob:
		return []Child{jobOf(w)}, nil
	}
	return nil, nil
}

type owner interface {
	metav1.Object
	runtime.Object
}

func newPod(parent owner, kind schema.GroupVersionKind, template *corev1.PodTemplateSpec) (*corev1.Pod, error) {
	return controller.GetPodFromTemplate(template, parent, metav1.NewControllerRef(parent, kind))
}

func plainPodOf(parent owner, kind schema.GroupVersionKind, template *corev1.PodTemplateSpec, controllerName string) ([]Child, error) {
	pod, err := newPod(parent, kind, template)
	return []Child{{podKind, pod, controllerName, sourceUnder("spec.template")}}, err
}

// sourceUnder is for a child that is a copy of a template, with a name of its own.
func sourceUnder(template string) func(string) string {
	return func(field string) string {
		switch field {
		case "":
			return template
		case NameField, "metadata.generateName":
			return NameField
		}
		return template + "." + field
	}
}

func replicaSetOf(d *appsv1.Deployment) Child {
	template := d.Spec.Template
	template.Labels = labelsutil.CloneAndAddLabel(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name:            d.Name[:min(len(d.Name), validation.DNS1123SubdomainMaxLength-len("-"+hash))] + "-" + hash,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, deploymentKind)},
			Labels:          maps.Clone(template.Labels),
			Annotations:     d.Annotations,
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: d.Spec.Replicas, MinReadySeconds: d.Spec.MinReadySeconds, Template: template,
			Selector: labelsutil.CloneSelectorAndAddLabel(d.Spec.Selector, appsv1.DefaultDeploymentUniqueLabelKey, hash),
		},
	}
	return Child{replicaSetKind, set, "deployment-controller", func(field string) string { return field }}
}
