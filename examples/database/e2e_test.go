package main

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/examples/internal/exampletest"
	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/doctor"
	. "github.com/crdkit/crdkit/internal/testkit"
)

// The operator runs from deploy/ as a process, behind its Service, and Kubernetes runs
// its StatefulSets on a simulated node. The samples wait for it to install their CRD.
func TestEndToEnd(t *testing.T) {
	t.Parallel()
	config := exampletest.Deploy(t, "database-operator", "deploy", "sample.yaml")
	c := cluster{Must(client.New(config, client.Options{Scheme: newScheme()}))(t), t, config}
	Eventually(t, "the webhooks act", c.webhooksAct)

	// The servers cannot start without their passwords.
	c.awaitPhase("orders", v1.Provisioning, 0)
	await(c, "orders-0", "the Pod waits for its Secret", func(pod *corev1.Pod) bool {
		statuses := pod.Status.ContainerStatuses
		return len(statuses) == 1 && statuses[0].State.Waiting != nil && statuses[0].State.Waiting.Reason == "CreateContainerConfigError"
	})
	c.createPassword("orders")
	c.createPassword("sessions")
	orders := c.awaitPhase("orders", v1.Ready, 2)
	c.awaitEvent(corev1.EventTypeNormal, "ServersReady")
	if sessions := c.awaitPhase("sessions", v1.Ready, 1); sessions.Spec.Engine != v1.Redis {
		t.Errorf("v1alpha1 was converted to %+v", sessions.Spec)
	}
	Eventually(t, "doctor finds nothing", func() error {
		d := Must(doctor.Run(t.Context(), Must(live.Connect(config))(t), doctor.Options{CRD: "db"}))(t)[0]
		if len(d.Errors)+len(d.Reviews) > 0 {
			return fmt.Errorf("got %+v", d)
		}
		return nil
	})

	// After a rollout, a new process serves the webhooks and takes over the Lease.
	operator := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "database-system", Name: operatorName}}
	Check(t, c.patch(operator, `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}}}`))
	Eventually(t, "the operator is rolled out", func() error {
		Check(t, c.Get(t.Context(), client.ObjectKeyFromObject(operator), operator))
		s := operator.Status
		return Holds(s.ObservedGeneration == operator.Generation && s.Replicas == 2 && s.UpdatedReplicas == 2 && s.AvailableReplicas == 2)
	})
	Eventually(t, "it can be scaled", func() error { return c.patch(orders, `{"spec": {"replicas": 3}}`) })
	c.awaitPhase("orders", v1.Ready, 3)

	Check(t, c.Delete(t.Context(), orders))
	Eventually(t, "its Pods are gone", func() error {
		return Holds(apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "orders-0"}, new(corev1.Pod))))
	})
	await(c, "data-orders-0", "its volumes are kept", func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Status.Phase == corev1.ClaimBound && claim.DeletionTimestamp == nil
	})
}

func (c cluster) createPassword(database string) {
	c.t.Helper()
	Check(c.t, c.Create(c.t.Context(), &corev1.Secret{ObjectMeta: named(database + "-password"), StringData: map[string]string{"password": "x"}}))
}
