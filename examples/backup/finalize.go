package main

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
	"github.com/crdkit/crdkit/operator"
)

// finalize takes the next step in cleaning up after a deleted Backup.
func (r *reconciler) finalize(ctx context.Context, backup *backupv1.Backup) (ctrl.Result, error) {
	if !controllerutil.ContainsFinalizer(backup, finalizer) {
		return ctrl.Result{}, nil
	}
	// Until the collector takes these off, it would delete or disown the clean-up Job.
	if controllerutil.ContainsFinalizer(backup, metav1.FinalizerDeleteDependents) || controllerutil.ContainsFinalizer(backup, metav1.FinalizerOrphanDependents) {
		return ctrl.Result{}, nil
	}
	job, err := r.findJob(ctx, backup, archiving)
	if err != nil {
		return ctrl.Result{}, err
	}
	if job != nil && finalCondition(job) == nil {
		// Poll, since the end of an orphaned Job triggers no reconcile.
		return ctrl.Result{RequeueAfter: 2 * time.Second}, r.stop(ctx, backup, job)
	}
	return ctrl.Result{}, r.removeArchive(ctx, backup)
}

// stop keeps a Job from writing its archive after the clean-up. Deleted in the
// foreground, it stays until its Pods are gone.
func (r *reconciler) stop(ctx context.Context, backup *backupv1.Backup, job *batchv1.Job) error {
	if job.DeletionTimestamp == nil {
		if err := r.client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationForeground)); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return r.hold(ctx, backup, corev1.EventTypeNormal, "StoppingJob", "waiting for Job "+job.Name+" to stop")
}

func (r *reconciler) removeArchive(ctx context.Context, backup *backupv1.Backup) error {
	job, err := r.findJob(ctx, backup, cleaningUp)
	if err != nil {
		return err
	}
	end := finalCondition(job)
	if end != nil && end.Type == batchv1.JobComplete {
		return r.release(ctx, backup)
	}
	problem, err := r.checkClaims(ctx, backup.Namespace, archiveClaimOf(backup))
	if err != nil {
		return err
	}
	if problem != nil {
		// No Pod can reach the archive, so waiting would be for ever.
		r.recordEvent(ctx, backup, corev1.EventTypeWarning, condition(backupv1.CleanedUp, metav1.ConditionFalse, "CleanupSkipped", problem.message))
		return r.release(ctx, backup)
	}
	if end != nil {
		return r.hold(ctx, backup, corev1.EventTypeWarning, "CleanupFailed", describeFailure(job, end)+"; delete that Job to try again")
	}
	if job == nil {
		job = cleanupJob(backup, r.image)
		switch err := r.client.Create(ctx, job); {
		case namespaceIsTerminating(err):
			return r.release(ctx, backup) // no Job can start, and the claim goes too
		case apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
			return errors.Join(err, r.hold(ctx, backup, corev1.EventTypeWarning, "CleanupRefused", err.Error()))
		case err != nil:
			return err
		}
	}
	return r.hold(ctx, backup, corev1.EventTypeNormal, "CleanupRunning", "waiting for Job "+job.Name+" to remove the archive")
}

func (r *reconciler) hold(ctx context.Context, backup *backupv1.Backup, eventType, reason, message string) error {
	return r.report(ctx, backup, eventType, condition(backupv1.CleanedUp, metav1.ConditionFalse, reason, message))
}

// release lets the Backup go. The garbage collector then takes its Jobs.
func (r *reconciler) release(ctx context.Context, backup *backupv1.Backup) error {
	return operator.RemoveFinalizer(ctx, r.client, backup, finalizer)
}
