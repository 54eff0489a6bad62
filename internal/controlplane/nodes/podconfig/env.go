package podconfig

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/pkg/api/v1/resource"
	"k8s.io/kubernetes/pkg/apis/core/pods"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/fieldpath"
	"k8s.io/kubernetes/pkg/kubelet/envvars"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
	"k8s.io/utils/ptr"
)

// Env returns a container's environment, sorted by name. It leaves out the
// variables of the "kubernetes" Service, since only the caller knows where the
// server can be reached, and those from fileKeyRef, whose file a container writes.
func (r *Resolver) Env(ctx context.Context, pod *corev1.Pod, container *corev1.Container) ([]corev1.EnvVar, error) {
	values, err := r.serviceEnv(pod)
	if err != nil {
		return nil, err
	}
	if err := r.addDeclaredEnv(ctx, values, pod, container); err != nil {
		return nil, err
	}
	env := make([]corev1.EnvVar, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, corev1.EnvVar{Name: name, Value: values[name]})
	}
	return env, nil
}

// CheckEnv returns the error that Env would, at a cost that does not grow with the number of Services.
func (r *Resolver) CheckEnv(ctx context.Context, pod *corev1.Pod, container *corev1.Container) error {
	return r.addDeclaredEnv(ctx, map[string]string{}, pod, container)
}

// Expand replaces the $(NAME) references in a container's command or arguments.
func Expand(words []string, env []corev1.EnvVar) []string {
	values := make(map[string]string, len(env))
	for _, variable := range env {
		values[variable.Name] = variable.Value
	}
	var expanded []string
	for _, word := range words {
		expanded = append(expanded, expansion.Expand(word, expansion.MappingFuncFor(values)))
	}
	return expanded
}

func (r *Resolver) serviceEnv(pod *corev1.Pod) (map[string]string, error) {
	values := map[string]string{}
	if !ptr.Deref(pod.Spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks) {
		return values, nil
	}
	services, err := r.services.Services(pod.Namespace).List(labels.Everything())
	if err != nil {
		return nil, err
	}
	services = slices.DeleteFunc(services, func(service *corev1.Service) bool {
		return !helper.IsServiceIPSet(service) || service.Namespace == metav1.NamespaceDefault && service.Name == "kubernetes"
	})
	for _, variable := range envvars.FromServices(services) {
		values[variable.Name] = variable.Value
	}
	return values, nil
}

func (r *Resolver) addDeclaredEnv(ctx context.Context, values map[string]string, pod *corev1.Pod, container *corev1.Container) error {
	for _, source := range container.EnvFrom {
		switch {
		case source.ConfigMapRef != nil:
			configMap, err := r.configMap(ctx, pod.Namespace, source.ConfigMapRef.Name, source.ConfigMapRef.Optional)
			if err != nil {
				return err
			}
			for key, value := range configMap.Data {
				values[source.Prefix+key] = value
			}
		case source.SecretRef != nil:
			secret, err := r.secret(ctx, pod.Namespace, source.SecretRef.Name, source.SecretRef.Optional)
			if err != nil {
				return err
			}
			for key, value := range secret.Data {
				values[source.Prefix+key] = string(value)
			}
		}
	}
	for _, variable := range container.Env {
		if variable.Value != "" || variable.ValueFrom == nil {
			values[variable.Name] = expansion.Expand(variable.Value, expansion.MappingFuncFor(values))
			continue
		}
		value, found, err := r.valueFrom(ctx, variable.ValueFrom, pod, container)
		if err != nil {
			return err
		}
		if found {
			values[variable.Name] = value
		}
	}
	return nil
}

func (r *Resolver) valueFrom(ctx context.Context, source *corev1.EnvVarSource, pod *corev1.Pod, container *corev1.Container) (value string, found bool, err error) {
	switch {
	case source.FieldRef != nil:
		value, err = fieldValue(source.FieldRef, pod)
		return value, true, err
	case source.ResourceFieldRef != nil:
		name := cmp.Or(source.ResourceFieldRef.ContainerName, container.Name)
		value, err = resource.ExtractResourceValueByContainerNameAndNodeAllocatable(source.ResourceFieldRef, pod, name, r.allocatable(pod))
		return value, true, err
	case source.ConfigMapKeyRef != nil:
		ref := source.ConfigMapKeyRef
		configMap, err := r.configMap(ctx, pod.Namespace, ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		value, found := configMap.Data[ref.Key]
		if !found && !ptr.Deref(ref.Optional, false) {
			return "", false, fmt.Errorf("couldn't find key %v in ConfigMap %v/%v", ref.Key, pod.Namespace, ref.Name)
		}
		return value, found, nil
	case source.SecretKeyRef != nil:
		ref := source.SecretKeyRef
		secret, err := r.secret(ctx, pod.Namespace, ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		value, found := secret.Data[ref.Key]
		if !found && !ptr.Deref(ref.Optional, false) {
			return "", false, fmt.Errorf("couldn't find key %v in Secret %v/%v", ref.Key, pod.Namespace, ref.Name)
		}
		return string(value), found, nil
	}
	return "", false, nil
}

func fieldValue(selector *corev1.ObjectFieldSelector, pod *corev1.Pod) (string, error) {
	path, _, err := pods.ConvertDownwardAPIFieldLabel(cmp.Or(selector.APIVersion, "v1"), selector.FieldPath, "")
	if err != nil {
		return "", err
	}
	switch path {
	case "spec.nodeName":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs": // simulated nodes have one address family
		return pod.Status.HostIP, nil
	case "status.podIP", "status.podIPs":
		return pod.Status.PodIP, nil
	}
	return fieldpath.ExtractFieldPathAsString(pod, path)
}
