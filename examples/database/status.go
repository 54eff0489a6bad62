package main

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/operator"
)

// progress is a phase, and why a Database is in it.
type progress struct {
	phase           v1.Phase
	reason, message string
}

func progressOf(db *v1.Database, set *appsv1.StatefulSet) progress {
	wanted, seen := *db.Spec.Replicas, set.Status
	counts := fmt.Sprintf("%d servers wanted: %d exist, %d are up to date and %d are ready", wanted, seen.Replicas, seen.UpdatedReplicas, seen.ReadyReplicas)
	switch {
	case seen.ObservedGeneration == 0:
		return progress{v1.Pending, "NotStarted", "Kubernetes has not yet acted on the StatefulSet"}
	case seen.ObservedGeneration < set.Generation, seen.Replicas != wanted, seen.UpdatedReplicas != wanted, seen.ReadyReplicas != wanted:
		return progress{v1.Provisioning, "RollingOut", counts}
	}
	return progress{v1.Ready, "ServersReady", counts}
}

func setStatus(db *v1.Database, set *appsv1.StatefulSet, p progress) {
	status := &db.Status
	status.Phase, status.Selector = p.phase, labelsOf(db).String()
	status.Replicas, status.ReadyReplicas = 0, 0
	if metav1.IsControlledBy(set, db) {
		status.Replicas, status.ReadyReplicas = set.Status.Replicas, set.Status.ReadyReplicas
	}

	reconciled := metav1.Condition{Type: v1.ConditionReconciled, Status: metav1.ConditionTrue, Reason: "UpToDate", Message: "The StatefulSet and the Service match the spec"}
	ready := metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Reason: p.reason, Message: p.message}
	switch p.phase {
	case v1.Failed:
		reconciled.Status, reconciled.Reason, reconciled.Message = metav1.ConditionFalse, p.reason, p.message
	case v1.Ready:
		ready.Status = metav1.ConditionTrue
	}
	operator.SetCondition(db, &status.Conditions, reconciled)
	operator.SetCondition(db, &status.Conditions, ready)
}
