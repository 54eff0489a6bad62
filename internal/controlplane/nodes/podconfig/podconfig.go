// Package podconfig resolves a container's environment and the files of a
// Pod's volumes. It follows the kubelet, whose own code for this is not
// exported, and its errors are in the kubelet's words.
package podconfig

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/utils/ptr"
)

// Resolver reads the objects that Pods refer to. It is safe for concurrent use.
type Resolver struct {
	client     kubernetes.Interface
	configMaps corelisters.ConfigMapLister
	secrets    corelisters.SecretLister
	services   corelisters.ServiceLister
	nodes      corelisters.NodeLister
	pods       corelisters.PodLister
}

// NewResolver adds the informers that it needs to factory, which the caller then starts.
func NewResolver(client kubernetes.Interface, factory informers.SharedInformerFactory) *Resolver {
	core := factory.Core().V1()
	return &Resolver{
		client:     client,
		configMaps: core.ConfigMaps().Lister(),
		secrets:    core.Secrets().Lister(),
		services:   core.Services().Lister(),
		nodes:      core.Nodes().Lister(),
		pods:       core.Pods().Lister(),
	}
}

// configMap returns an empty ConfigMap in place of an optional one that is missing.
func (r *Resolver) configMap(ctx context.Context, namespace, name string, optional *bool) (*corev1.ConfigMap, error) {
	configMap, err := r.configMaps.ConfigMaps(namespace).Get(name)
	if err != nil { // the cache may be behind
		configMap, err = r.client.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	}
	switch {
	case !apierrors.IsNotFound(err):
		return configMap, err
	case ptr.Deref(optional, false):
		return &corev1.ConfigMap{}, nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource("configmap"), name)
}

// secret returns an empty Secret in place of an optional one that is missing.
func (r *Resolver) secret(ctx context.Context, namespace, name string, optional *bool) (*corev1.Secret, error) {
	secret, err := r.secrets.Secrets(namespace).Get(name)
	if err != nil { // the cache may be behind
		secret, err = r.client.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	}
	switch {
	case !apierrors.IsNotFound(err):
		return secret, err
	case ptr.Deref(optional, false):
		return &corev1.Secret{}, nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource("secret"), name)
}

// Latest returns a Pod as it is now, or as it was given if it is gone.
func (r *Resolver) Latest(pod *corev1.Pod) *corev1.Pod {
	if latest, err := r.pods.Pods(pod.Namespace).Get(pod.Name); err == nil && latest.UID == pod.UID {
		return latest
	}
	return pod
}

// Claim returns a PersistentVolumeClaim of a Pod's namespace.
func (r *Resolver) Claim(ctx context.Context, pod *corev1.Pod, name string) (*corev1.PersistentVolumeClaim, error) {
	return r.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
}

// allocatable returns the limits of a container that sets none: the Pod's, or else the node's.
func (r *Resolver) allocatable(pod *corev1.Pod) corev1.ResourceList {
	limits := corev1.ResourceList{}
	if node, err := r.nodes.Get(pod.Spec.NodeName); err == nil && node.Status.Allocatable != nil {
		limits = node.Status.Allocatable.DeepCopy()
	}
	if pod.Spec.Resources != nil {
		for name, limit := range pod.Spec.Resources.Limits {
			if !limit.IsZero() {
				limits[name] = limit.DeepCopy()
			}
		}
	}
	return limits
}
