package main

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
)

func archiveClaimOf(backup *backupv1.Backup) string {
	return cmp.Or(backup.Spec.ArchivePVC, backup.Spec.TargetPVC)
}

func claimsOf(backup *backupv1.Backup) []string {
	return slices.Compact([]string{backup.Spec.TargetPVC, archiveClaimOf(backup)})
}

// claimProblem is why a Pod could not mount a claim.
type claimProblem struct{ reason, message string }

// checkClaims returns the first problem, or nil. A pending claim has none, since
// many are bound only when a Pod asks for them.
func (r *reconciler) checkClaims(ctx context.Context, namespace string, names ...string) (*claimProblem, error) {
	for _, name := range names {
		var claim corev1.PersistentVolumeClaim
		switch err := r.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &claim); {
		case apierrors.IsNotFound(err):
			return &claimProblem{"PVCNotFound", "PVC " + name + " does not exist"}, nil
		case err != nil:
			return nil, err
		case claim.DeletionTimestamp != nil:
			return &claimProblem{"PVCTerminating", "PVC " + name + " is being deleted"}, nil
		case claim.Spec.VolumeMode != nil && *claim.Spec.VolumeMode == corev1.PersistentVolumeBlock:
			return &claimProblem{"PVCIsBlockDevice", "PVC " + name + " has no file system"}, nil
		}
	}
	return nil, nil
}
