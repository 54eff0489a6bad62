package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
	. "github.com/crdkit/crdkit/internal/testkit"
)

const background = metav1.DeletePropagationBackground

func TestOperator(t *testing.T) {
	t.Parallel()
	admin, config := startServer(t)
	startOperator(t, config)
	scenario := func(name string, play func(*user)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newUser(t, admin))
		})
	}

	scenario("from a missing claim to a removed archive", func(u *user) {
		backup, volumes := newBackup("nightly"), newVolumes(u.T, "data", "vault")
		backup.Spec.ArchivePVC = "vault"
		u.create(newClaim("vault"), backup)
		u.awaitCondition(backup, backupv1.PVCReady, "False PVCNotFound")
		u.wantEvents("PVCNotFound")
		u.wantJobs(0)

		u.create(newClaim("data"))
		u.awaitCondition(backup, backupv1.PVCReady, "True PVCFound")
		job := u.awaitJob(backup, archiving)
		writeFile(u.T, filepath.Join(volumes["data"], "orders"), 0)
		Check(u, volumes.run(job))
		u.succeed(job)
		u.awaitCondition(backup, backupv1.Complete, "True JobSucceeded")
		u.wantJobs(1)
		archive := filepath.Join(volumes["vault"], backup.Status.Archive)
		wantArchived(u.T, archive, "./orders")

		u.delete(backup, background)
		u.awaitCondition(backup, backupv1.CleanedUp, "False CleanupRunning")
		cleanup := u.awaitJob(backup, cleaningUp)
		Check(u, volumes.run(cleanup))
		if _, err := os.Stat(archive); !os.IsNotExist(err) {
			u.Errorf("the archive is left: %v", err)
		}
		u.succeed(cleanup)
		u.awaitGone(backup, job, cleanup)
	})

	scenario("the schema", func(u *user) {
		for _, spec := range []backupv1.BackupSpec{{}, {TargetPVC: "a; b"}, {TargetPVC: "a", ArchivePVC: "../b"}, {TargetPVC: "a", RetentionDays: new(int32(0))}} {
			backup := newBackup("bad")
			backup.Spec = spec
			if err := u.client.Create(u.Context(), backup); !apierrors.IsInvalid(err) {
				u.Errorf("%+v got %v", spec, err)
			}
		}
		backup := newBackup("good")
		u.create(backup)
		if err := u.client.Patch(u.Context(), backup, mergePatch(`{"spec":{"targetPVC":"other"}}`)); !apierrors.IsInvalid(err) {
			u.Errorf("a change of spec got %v", err)
		}
	})

	scenario("a block device", func(u *user) {
		claim, backup := newClaim("data"), newBackup("nightly")
		claim.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
		u.create(claim, backup)
		u.awaitCondition(backup, backupv1.PVCReady, "False PVCIsBlockDevice")
	})

	scenario("a failed Job", func(u *user) {
		backup, job := u.runningBackup("nightly")
		u.fail(job)
		u.awaitCondition(backup, backupv1.Complete, "False JobFailed")
		u.wantEvents("JobFailed")
		u.wantJobs(1)
	})

	scenario("a running Job is deleted", func(u *user) {
		backup, job := u.runningBackup("nightly")
		u.delete(job, background)
		u.awaitCondition(backup, backupv1.Complete, "False JobDeleted")
		u.wantJobs(0)
	})

	scenario("a finished Job is deleted", func(u *user) {
		backup, job := u.completeBackup("nightly")
		u.delete(job, background)
		// The operator puts its finalizer back, which shows that it has looked again.
		Check(u, u.client.Patch(u.Context(), backup, mergePatch(`{"metadata":{"finalizers":null}}`)))
		u.await("the finalizer is back", func() error {
			var live backupv1.Backup
			Check(u, u.client.Get(u.Context(), client.ObjectKeyFromObject(backup), &live))
			return Holds(len(live.Finalizers) == 1)
		})
		u.delete(backup, background)
		u.awaitCondition(backup, backupv1.CleanedUp, "False CleanupRunning")
		u.awaitCondition(backup, backupv1.Complete, "True JobSucceeded")
		u.wantJobs(1)
	})

	scenario("long names that start alike", func(u *user) {
		prefix := strings.Repeat("a.", 126)
		u.runningBackup(prefix + "x")
		other := newBackup(prefix + "y")
		u.create(other)
		u.awaitJob(other, archiving)
		u.wantJobs(2)
		u.delete(other, background)
		u.succeed(u.awaitJob(other, cleaningUp))
		u.awaitGone(other)
	})

	for _, propagation := range []metav1.DeletionPropagation{background, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan} {
		scenario("deleted while it runs: "+string(propagation), func(u *user) {
			backup, job := u.runningBackup("nightly")
			// This stands in for a Pod that is slow to stop.
			pod := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				Name: "pod", Finalizers: []string{"test.example/slow"},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID, BlockOwnerDeletion: new(true)}},
			}}
			u.create(pod)
			u.awaitCollectorHasSeen(pod)
			u.delete(backup, propagation)
			u.await("the Pod is told to stop", func() error {
				Check(u, u.refresh(pod))
				return Holds(pod.DeletionTimestamp != nil)
			})
			Check(u, u.refresh(job))
			u.wantJobs(1)

			Check(u, u.client.Patch(u.Context(), pod, mergePatch(`{"metadata":{"finalizers":null}}`)))
			u.awaitCondition(backup, backupv1.CleanedUp, "False CleanupRunning")
			cleanup := u.awaitJob(backup, cleaningUp)
			u.wantJobs(1)
			u.succeed(cleanup)
			u.awaitGone(backup, job, cleanup)
		})
	}

	scenario("a failed clean-up holds, and can be tried again", func(u *user) {
		backup, job := u.completeBackup("nightly")
		u.delete(backup, background)
		failed := u.awaitJob(backup, cleaningUp)
		u.fail(failed)
		u.awaitCondition(backup, backupv1.CleanedUp, "False CleanupFailed")
		u.delete(failed, background)
		u.succeed(u.awaitJob(backup, cleaningUp))
		u.awaitGone(backup, job, failed)
	})

	scenario("the claim goes during the clean-up", func(u *user) {
		backup, job := u.completeBackup("nightly")
		u.delete(backup, background)
		cleanup := u.awaitJob(backup, cleaningUp)
		u.delete(newClaim("data"), background)
		u.awaitGone(backup, job, cleanup)
	})

	scenario("the namespace is deleted", func(u *user) {
		backup, _ := u.completeBackup("nightly")
		u.delete(u.namespace, background)
		u.awaitGone(backup, u.namespace)
	})
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

// awaitCollectorHasSeen waits for the garbage collector to take a later ConfigMap
// that has no living owner. It sees the objects of a kind in order.
func (u *user) awaitCollectorHasSeen(earlier *corev1.ConfigMap) {
	stray := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name:            "after-" + earlier.Name,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "absent", UID: "absent-" + earlier.UID}},
	}}
	u.create(stray)
	u.awaitGone(stray)
}
