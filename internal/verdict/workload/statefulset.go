package workload

import (
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func podAndClaimsOf(set *appsv1.StatefulSet) (children []Child, err error) {
	const controllerName = "statefulset-controller"
	ordinal := int64(max(*set.Spec.Replicas, 1)) - 1
	if set.Spec.Ordinals != nil {
		ordinal += int64(set.Spec.Ordinals.Start)
	}
	pod, err := newPod(set, statefulSetKind, &set.Spec.Template)
	if err != nil {
		return nil, err
	}
	pod.Name = fmt.Sprintf("%s-%d", set.Name, ordinal)
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, set.Spec.ServiceName
	pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
	pod.Labels[appsv1.PodIndexLabel] = strconv.FormatInt(ordinal, 10)
	pod.Labels[appsv1.StatefulSetRevisionLabel] = set.Name + "-" + hash

	// A claim replaces an earlier claim and a volume of its name.
	last := map[string]int{}
	for i, template := range set.Spec.VolumeClaimTemplates {
		last[template.Name] = i
	}
	var volumes []corev1.Volume
	// volumeSources has the workload's field for each of volumes.
	var volumeSources []string
	for i, claim := range set.Spec.VolumeClaimTemplates {
		if last[claim.Name] != i {
			continue
		}
		volume, source := corev1.Volume{Name: claim.Name}, fmt.Sprintf("spec.volumeClaimTemplates[%d]", i)
		claim.Name, claim.Namespace = claim.Name+"-"+pod.Name, set.Namespace
		claim.Labels = labels.Merge(claim.Labels, set.Spec.Selector.MatchLabels)
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}
		volumes, volumeSources = append(volumes, volume), append(volumeSources, source+".metadata")
		children = append(children, Child{claimKind, &claim, controllerName, func(field string) string { return strings.TrimSuffix(source+"."+field, ".") }})
	}
	for i, volume := range pod.Spec.Volumes {
		if _, replaced := last[volume.Name]; !replaced {
			volumes, volumeSources = append(volumes, volume), append(volumeSources, fmt.Sprintf("spec.template.spec.volumes[%d]", i))
		}
	}
	pod.Spec.Volumes = volumes

	return append(children, Child{podKind, pod, controllerName, func(field string) string {
		switch field {
		case "spec.hostname", "metadata.labels": // the server has accepted the template's own labels
			return NameField
		case "spec.subdomain":
			return "spec.serviceName"
		}
		if rest, ok := strings.CutPrefix(field, "spec.volumes["); ok {
			index, rest, _ := strings.Cut(rest, "]")
			if i, err := strconv.Atoi(index); err == nil && i < len(volumeSources) {
				return volumeSources[i] + rest
			}
		}
		return sourceUnder("spec.template")(field)
	}}), nil
}
