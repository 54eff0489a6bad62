package main

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
)

const portName, volumeName = "database", "data"

// labelsOf marks a Database's children, and selects its Pods.
func labelsOf(db *v1.Database) labels.Set {
	return labels.Set{"app.kubernetes.io/managed-by": operatorName, "app.kubernetes.io/instance": db.Name}
}

// serviceSpec is headless, which gives each server a DNS name of its own.
func serviceSpec(db *v1.Database) corev1.ServiceSpec {
	return corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone,
		Selector:  labelsOf(db),
		Ports:     []corev1.ServicePort{{Name: portName, Port: engines[db.Spec.Engine].port, TargetPort: intstr.FromString(portName)}},
	}
}

func statefulSetSpec(db *v1.Database, podAnnotations map[string]string) appsv1.StatefulSetSpec {
	return appsv1.StatefulSetSpec{
		Replicas:    new(*db.Spec.Replicas),
		ServiceName: db.Name,
		Selector:    &metav1.LabelSelector{MatchLabels: labelsOf(db)},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labelsOf(db), Annotations: podAnnotations},
			Spec:       corev1.PodSpec{AutomountServiceAccountToken: new(false), Containers: []corev1.Container{serverContainer(db)}},
		},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: volumeName},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: storageOf(db.Spec)}},
			},
		}},
	}
}

func serverContainer(db *v1.Database) corev1.Container {
	engine := engines[db.Spec.Engine]
	password := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: db.Name + "-password"}, Key: "password"}
	return corev1.Container{
		Name:  string(db.Spec.Engine),
		Image: engine.image,
		Args:  engine.args,
		Env:   []corev1.EnvVar{{Name: engine.passwordVariable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: password}}},
		Ports: []corev1.ContainerPort{{Name: portName, ContainerPort: engine.port}},
		// An autoscaler measures utilisation against the request.
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
		// The servers want an empty folder, and a volume's root may hold lost+found.
		VolumeMounts:   []corev1.VolumeMount{{Name: volumeName, MountPath: engine.dataFolder, SubPath: "data"}},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString(portName)}}},
	}
}
