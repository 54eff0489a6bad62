package workload

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"
)

// scheduled stands for the time of a CronJob's run. Its minutes, which end the Job's name, have the usual eight digits.
var scheduled = time.Unix(30_000_000*60, 0).UTC()

func jobOf(cronJob *batchv1.CronJob) Child {
	template := cronJob.Spec.JobTemplate
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name:            fmt.Sprintf("%s-%d", cronJob.Name, scheduled.Unix()/60),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, cronJobKind)},
			Labels:          template.Labels,
			Annotations:     template.Annotations,
		},
		Spec: template.Spec,
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, scheduled.Format(time.RFC3339))
	return Child{jobKind, job, "cronjob-controller", sourceUnder("spec.jobTemplate")}
}

// podOfJob needs no job-name label of its own: the server has added that to the template.
func podOfJob(job *batchv1.Job) ([]Child, error) {
	if ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName {
		return nil, nil
	}
	pod, err := newPod(job, jobKind, &job.Spec.Template)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer) {
		pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
	}
	indexed := ptr.Deref(job.Spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.IndexedCompletion
	if indexed {
		addIndex(pod, job)
	}
	return []Child{{podKind, pod, "job-controller", func(field string) string {
		if indexed && field == "spec.hostname" {
			return NameField
		}
		return sourceUnder("spec.template")(field)
	}}}, nil
}

func addIndex(pod *corev1.Pod, job *batchv1.Job) {
	index := strconv.Itoa(int(max(ptr.Deref(job.Spec.Completions, 1), 1)) - 1)
	suffix := "-" + index + "-"
	pod.GenerateName = job.Name[:min(len(job.Name), names.MaxGeneratedNameLength-len(suffix))] + suffix
	pod.Spec.Hostname = job.Name + "-" + index
	pod.Labels[batchv1.JobCompletionIndexAnnotation], pod.Annotations[batchv1.JobCompletionIndexAnnotation] = index, index
	if job.Spec.BackoffLimitPerIndex != nil {
		pod.Annotations[batchv1.JobIndexFailureCountAnnotation] = "0"
	}
	const variable = "JOB_COMPLETION_INDEX"
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i, container := range containers {
			if !slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == variable }) {
				field := &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + batchv1.JobCompletionIndexAnnotation + "']"}
				containers[i].Env = append(container.Env, corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{FieldRef: field}})
			}
		}
	}
}
