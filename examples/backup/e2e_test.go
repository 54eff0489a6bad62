package main

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
	"github.com/crdkit/crdkit/examples/internal/exampletest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server/servertest"
)

// The operator runs from deploy/ as a process, and Kubernetes runs its Jobs on a simulated node.
func TestEndToEnd(t *testing.T) {
	t.Parallel()
	config := exampletest.Deploy(t, "backup-operator", "crds", "deploy", "sample.yaml")
	scheme := Must(newScheme())(t)
	Check(t, rbacv1.AddToScheme(scheme))
	admin := Must(client.New(config, client.Options{Scheme: scheme}))(t)
	u := &user{T: t, client: client.NewNamespacedClient(admin, metav1.NamespaceDefault), whileWaiting: func() {}}

	backup, claim := newBackup("nightly"), newClaim("data")
	u.awaitCondition(backup, backupv1.Complete, "True JobSucceeded")
	job := u.awaitJob(backup, archiving)
	Check(t, u.refresh(claim))
	if job.Status.Succeeded != 1 || claim.Status.Phase != corev1.ClaimBound {
		t.Errorf("the Job has the status %+v, and the claim is %s", job.Status, claim.Status.Phase)
	}
	u.wantEvents("JobSucceeded")

	// A restarted operator carries on.
	Check(t, admin.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace("backup-system")))
	u.delete(backup, background)
	cleanup := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: jobName(backup, cleaningUp)}}
	u.awaitGone(backup, job, cleanup)
	u.wantEvents("CleanupRunning")

	// It has no rights but its role's.
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: operatorName}}
	Check(t, admin.Get(t.Context(), client.ObjectKeyFromObject(role), role))
	for i, rule := range role.Rules {
		if rule.APIGroups[0] == batchv1.GroupName {
			role.Rules[i].Verbs = []string{"get", "list", "watch"}
		}
	}
	Check(t, admin.Update(t.Context(), role))
	account := Must(client.New(servertest.AsServiceAccount(t, config, "backup-system", operatorName), client.Options{Scheme: scheme}))(t)
	u.await("the role takes effect", func() error {
		return Holds(apierrors.IsForbidden(account.Create(t.Context(), cleanupJob(backup, "any"), client.DryRunAll)))
	})
	refused := newBackup("refused")
	u.create(refused)
	u.awaitCondition(refused, backupv1.Complete, "Unknown JobRefused")
}
