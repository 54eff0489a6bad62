package main

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
	"github.com/crdkit/crdkit/operator"
)

const finalizer = "backup.example.com/archive"

// reconciler remembers nothing between calls, so it can be killed at any point.
type reconciler struct {
	client client.Client
	kit    *operator.Kit
	image  string
}

func (r *reconciler) watch(ctx context.Context, mgr ctrl.Manager) error {
	const byClaim = "claims"
	err := mgr.GetFieldIndexer().IndexField(ctx, &backupv1.Backup{}, byClaim, func(backup client.Object) []string {
		return claimsOf(backup.(*backupv1.Backup))
	})
	if err != nil {
		return err
	}
	backupsUsing := func(ctx context.Context, claim client.Object) (requests []ctrl.Request) {
		var backups backupv1.BackupList
		if err := mgr.GetCache().List(ctx, &backups, client.InNamespace(claim.GetNamespace()), client.MatchingFields{byClaim: claim.GetName()}); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot find a claim's Backups", "claim", client.ObjectKeyFromObject(claim))
		}
		for _, backup := range backups.Items {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&backup)})
		}
		return requests
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&backupv1.Backup{}).
		Owns(&batchv1.Job{}).
		Watches(&corev1.PersistentVolumeClaim{}, handler.EnqueueRequestsFromMapFunc(backupsUsing)).
		WithOptions(controller.Options{SkipNameValidation: new(true)}). // tests run many in one process
		Complete(reconcile.AsReconciler(r.client, r))
}

func (r *reconciler) Reconcile(ctx context.Context, backup *backupv1.Backup) (ctrl.Result, error) {
	if backup.DeletionTimestamp != nil {
		return r.finalize(ctx, backup)
	}
	// The finalizer comes first, so that there is never an archive without it.
	if err := operator.AddFinalizer(ctx, r.client, backup, finalizer); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.archive(ctx, backup)
}

// report writes conditions, with an event if the first of them has changed.
func (r *reconciler) report(ctx context.Context, backup *backupv1.Backup, eventType string, conditions ...metav1.Condition) error {
	r.recordEvent(ctx, backup, eventType, conditions[0])
	return operator.UpdateConditions(ctx, r.client, backup, &backup.Status.Conditions, conditions...)
}

// recordEvent goes before the write of its condition. A crash between the two then
// raises the event's count, where the other order would lose the event.
func (r *reconciler) recordEvent(ctx context.Context, backup *backupv1.Backup, eventType string, next metav1.Condition) {
	if known := meta.FindStatusCondition(backup.Status.Conditions, next.Type); known != nil && known.Reason == next.Reason && known.Message == next.Message {
		return
	}
	if err := r.kit.Event(ctx, backup, eventType, next.Reason, next.Message); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Going on without an event")
	}
}

func condition(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message}
}

func namespaceIsTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
