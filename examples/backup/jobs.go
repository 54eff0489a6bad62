package main

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"path"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
)

// The scripts are constant. What differs between Backups reaches them by environment.
var (
	//go:embed scripts/archive.sh
	archiveScript string
	//go:embed scripts/cleanup.sh
	cleanupScript string
)

// task is what a Job is for, and the end of its name.
type task string

const (
	archiving  task = "archive"
	cleaningUp task = "cleanup"
)

const (
	archiveMount = "/archive"
	targetMount  = "/target"
)

// baseName starts the names of a Backup's Jobs and archive. It never changes, so the
// server refuses a duplicate Job, and a later Backup of the same name has another.
// It leaves room for a task within the 63 characters that a Job's name may have.
func baseName(backup *backupv1.Backup) string {
	hash := sha256.Sum256([]byte(backup.UID))
	return fmt.Sprintf("%.42s-%x", strings.ReplaceAll(backup.Name, ".", "-"), hash[:6])
}

func jobName(backup *backupv1.Backup, t task) string { return baseName(backup) + "-" + string(t) }

// archivePath is within the volume, in the form that archive.sh excludes and prunes.
func archivePath(backup *backupv1.Backup) string {
	return fmt.Sprintf(".backups/%s.keep%dd.tar.gz", baseName(backup), *backup.Spec.RetentionDays)
}

func jobLabels() map[string]string {
	return map[string]string{"app.kubernetes.io/managed-by": operatorName}
}

func archiveJob(backup *backupv1.Backup, image string) *batchv1.Job {
	job := newJob(backup, archiving, image, archiveScript)
	pod, source := &job.Spec.Template.Spec, archiveMount
	// A Pod that lists one claim twice may never start.
	if backup.Spec.TargetPVC != archiveClaimOf(backup) {
		source = targetMount
		mount(pod, backup.Spec.TargetPVC, corev1.VolumeMount{Name: "target", MountPath: targetMount, ReadOnly: true})
	}
	pod.Containers[0].Env = append(pod.Containers[0].Env, corev1.EnvVar{Name: "SOURCE", Value: source})
	return job
}

func cleanupJob(backup *backupv1.Backup, image string) *batchv1.Job {
	return newJob(backup, cleaningUp, image, cleanupScript)
}

func newJob(backup *backupv1.Backup, t task, image, script string) *batchv1.Job {
	pod := corev1.PodSpec{
		RestartPolicy:                corev1.RestartPolicyNever,
		AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{
			Name:            string(t),
			Image:           image,
			Command:         []string{"sh", "-c", script},
			Env:             []corev1.EnvVar{{Name: "ARCHIVE", Value: path.Join(archiveMount, archivePath(backup))}},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true)},
		}},
	}
	mount(&pod, archiveClaimOf(backup), corev1.VolumeMount{Name: "archive", MountPath: archiveMount})
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: backup.Namespace, Name: jobName(backup, t), Labels: jobLabels(),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(backup, backupv1.GroupVersion.WithKind("Backup"))},
		},
		Spec: batchv1.JobSpec{
			BackoffLimit:         new(int32(3)),
			PodReplacementPolicy: new(batchv1.Failed), // never two writers of one file
			Template:             corev1.PodTemplateSpec{Spec: pod},
		},
	}
}

func mount(pod *corev1.PodSpec, claim string, at corev1.VolumeMount) {
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, at)
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: at.Name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}})
}

// findJob returns nil if there is none.
func (r *reconciler) findJob(ctx context.Context, backup *backupv1.Backup, t task) (*batchv1.Job, error) {
	job := new(batchv1.Job)
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: backup.Namespace, Name: jobName(backup, t)}, job); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return job, nil
}

// finalCondition returns the Complete or Failed condition, or nil unless a Job has ended.
func finalCondition(job *batchv1.Job) *batchv1.JobCondition {
	if job == nil {
		return nil
	}
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			return &c
		}
	}
	return nil
}

func describeFailure(job *batchv1.Job, end *batchv1.JobCondition) string {
	return fmt.Sprintf("Job %s failed: %s: %s", job.Name, end.Reason, end.Message)
}
