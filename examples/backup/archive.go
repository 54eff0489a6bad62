package main

import (
	"context"
	"errors"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
	"github.com/crdkit/crdkit/operator"
)

// archive takes a Backup one step towards its outcome.
func (r *reconciler) archive(ctx context.Context, backup *backupv1.Backup) error {
	// An outcome outlives its Job and its claims.
	if c := meta.FindStatusCondition(backup.Status.Conditions, backupv1.Complete); c != nil && c.Status != metav1.ConditionUnknown {
		return nil
	}
	job, err := r.findJob(ctx, backup, archiving)
	switch {
	case err != nil:
		return err
	case job != nil:
		return r.copyJobStatus(ctx, backup, job)
	case backup.Status.JobName != "":
		// Another Job would archive a later state than the one that was asked for.
		return r.report(ctx, backup, corev1.EventTypeWarning, condition(backupv1.Complete, metav1.ConditionFalse,
			"JobDeleted", "Job "+backup.Status.JobName+" was deleted before its outcome was seen; create another Backup"))
	default:
		return r.start(ctx, backup)
	}
}

func (r *reconciler) start(ctx context.Context, backup *backupv1.Backup) error {
	problem, err := r.checkClaims(ctx, backup.Namespace, claimsOf(backup)...)
	if err != nil {
		return err
	}
	if problem != nil {
		return r.report(ctx, backup, corev1.EventTypeWarning,
			condition(backupv1.PVCReady, metav1.ConditionFalse, problem.reason, problem.message),
			condition(backupv1.Complete, metav1.ConditionUnknown, "WaitingForPVC", problem.message))
	}
	job := archiveJob(backup, r.image)
	switch err := r.client.Create(ctx, job); {
	case namespaceIsTerminating(err):
		return nil // the Backup is about to be deleted
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
		return errors.Join(err, r.report(ctx, backup, corev1.EventTypeWarning,
			condition(backupv1.Complete, metav1.ConditionUnknown, "JobRefused", err.Error()), claimsFound))
	case err != nil:
		return err
	}
	return r.copyJobStatus(ctx, backup, job)
}

var claimsFound = condition(backupv1.PVCReady, metav1.ConditionTrue, "PVCFound", "")

func (r *reconciler) copyJobStatus(ctx context.Context, backup *backupv1.Backup, job *batchv1.Job) error {
	eventType, complete := corev1.EventTypeNormal, condition(backupv1.Complete, metav1.ConditionUnknown, "JobRunning", "Job "+job.Name+" has not ended")
	switch end := finalCondition(job); {
	case end == nil:
	case end.Type == batchv1.JobComplete:
		complete = condition(backupv1.Complete, metav1.ConditionTrue, "JobSucceeded", "Job "+job.Name+" wrote the archive")
	default:
		eventType, complete = corev1.EventTypeWarning, condition(backupv1.Complete, metav1.ConditionFalse, "JobFailed", describeFailure(job, end))
	}
	r.recordEvent(ctx, backup, eventType, complete)
	return operator.UpdateStatus(ctx, r.client, backup, func() {
		backup.Status.JobName, backup.Status.Archive = job.Name, archivePath(backup)
		operator.SetCondition(backup, &backup.Status.Conditions, claimsFound)
		operator.SetCondition(backup, &backup.Status.Conditions, complete)
	})
}
