package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

func TestADatabaseOwnsAStatefulSetAndAService(t *testing.T) {
	t.Parallel()
	c := deploy(t)
	for engine, port := range map[v1.Engine]int32{v1.Postgres: 5432, v1.MySQL: 3306, v1.Redis: 6379} {
		db := c.create(string(engine), engine)
		set := await(c, db.Name, "the StatefulSet exists", exists[*appsv1.StatefulSet])
		service := await(c, db.Name, "the Service exists", exists[*corev1.Service])
		container, claim := set.Spec.Template.Spec.Containers[0], set.Spec.VolumeClaimTemplates[0]
		if !metav1.IsControlledBy(set, db) || set.Spec.ServiceName != service.Name || container.Image != engines[engine].image ||
			container.Ports[0].ContainerPort != port || !claim.Spec.Resources.Requests.Storage().Equal(*db.Spec.Storage) {
			t.Errorf("%s has the StatefulSet %+v", engine, set)
		}
		if !metav1.IsControlledBy(service, db) || service.Spec.ClusterIP != corev1.ClusterIPNone ||
			service.Spec.Ports[0].Port != port || !cmp.Equal(service.Spec.Selector, set.Spec.Template.Labels) {
			t.Errorf("%s has the Service %+v", engine, service)
		}

		Check(t, c.Delete(t.Context(), db))
		for _, child := range []client.Object{set, service} {
			Eventually(t, fmt.Sprintf("the %T is collected", child), func() error {
				return Holds(apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKeyFromObject(child), child)))
			})
		}
	}
}

func TestChildrenAreRepaired(t *testing.T) {
	t.Parallel()
	c := deploy(t)
	c.create("orders", v1.Postgres)
	set := await(c, "orders", "the StatefulSet exists", exists[*appsv1.StatefulSet])
	service := await(c, "orders", "the Service exists", exists[*corev1.Service])

	Check(t, c.patch(set.DeepCopy(), `{"metadata": {"labels": null}, "spec": {"replicas": 5, "template": {"spec": {"hostNetwork": true, "containers": [{"name": "other", "image": "other"}]}}}}`))
	await(c, "orders", "the StatefulSet is repaired", func(now *appsv1.StatefulSet) bool {
		return cmp.Equal(now.Spec, set.Spec) && cmp.Equal(now.Labels, set.Labels)
	})
	for _, change := range []string{`{"spec": {"selector": {"extra": "label"}, "ports": [{"port": 1}]}}`, `{"spec": {"type": "ExternalName", "externalName": "localhost"}}`} {
		Check(t, c.patch(service.DeepCopy(), change))
		await(c, "orders", "the Service is repaired", func(now *corev1.Service) bool { return cmp.Equal(now.Spec, service.Spec) })
	}

	Check(t, c.Delete(t.Context(), set))
	await(c, "orders", "the StatefulSet is back", func(now *appsv1.StatefulSet) bool { return now.UID != set.UID })
	Check(t, c.Delete(t.Context(), service))
	await(c, "orders", "the Service is back", func(now *corev1.Service) bool { return now.UID != service.UID })

	Check(t, c.patch(set, `{"spec": {"replicas": 5, "template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}}}`))
	await(c, "orders", "a repair leaves a restart alone", func(now *appsv1.StatefulSet) bool {
		return *now.Spec.Replicas == 1 && len(now.Spec.Template.Annotations) == 1
	})
}

func TestPhasesFollowTheStatefulSet(t *testing.T) {
	t.Parallel()
	c := deploy(t)
	db := database("orders", v1.Postgres)
	db.Spec.Replicas = new(int32(2))
	Check(t, c.Create(t.Context(), db))
	hasCondition(t, c.awaitPhase("orders", v1.Pending, 0), v1.ConditionReady, metav1.ConditionFalse, "NotStarted")

	c.runPods("orders", 2, 2, 1)
	hasCondition(t, c.awaitPhase("orders", v1.Provisioning, 1), v1.ConditionReady, metav1.ConditionFalse, "RollingOut")
	c.runPods("orders", 2, 2, 2)
	db = c.awaitPhase("orders", v1.Ready, 2)
	hasCondition(t, db, v1.ConditionReady, metav1.ConditionTrue, "ServersReady")
	hasCondition(t, db, v1.ConditionReconciled, metav1.ConditionTrue, "UpToDate")
	c.awaitEvent(corev1.EventTypeNormal, "ServersReady")

	c.runPods("orders", 2, 1, 2) // ready, but one is of an old revision
	c.awaitPhase("orders", v1.Provisioning, 2)
	c.runPods("orders", 2, 2, 0)
	c.awaitPhase("orders", v1.Provisioning, 0)
}

func TestADatabaseFailsWhileItsNameIsTaken(t *testing.T) {
	t.Parallel()
	c := deploy(t)
	theirs := &corev1.Service{ObjectMeta: named("orders"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	Check(t, c.Create(t.Context(), theirs))
	c.create("orders", v1.Postgres)
	hasCondition(t, c.awaitPhase("orders", v1.Failed, 0), v1.ConditionReconciled, metav1.ConditionFalse, "NameTaken")
	c.awaitEvent(corev1.EventTypeWarning, "NameTaken")
	if now := await(c, "orders", "their Service is there", exists[*corev1.Service]); now.ResourceVersion != theirs.ResourceVersion {
		t.Errorf("their Service was changed to %+v", now)
	}

	Check(t, c.Delete(t.Context(), theirs))
	hasCondition(t, c.awaitPhase("orders", v1.Pending, 0), v1.ConditionReconciled, metav1.ConditionTrue, "UpToDate")
}

func TestADatabaseFailsWhileAChildIsRefused(t *testing.T) {
	t.Parallel()
	c := deployOn(t, server.Options{Nodes: 1})
	full := corev1.ResourceList{corev1.ResourceServices: resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: named("no-services"), Spec: corev1.ResourceQuotaSpec{Hard: full}}
	Check(t, c.Create(t.Context(), quota))
	Eventually(t, "the quota is enforced", func() error {
		service := &corev1.Service{ObjectMeta: named("probe"), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}
		return Holds(apierrors.IsForbidden(c.Create(t.Context(), service, client.DryRunAll)))
	})
	c.create("orders", v1.Postgres)
	hasCondition(t, c.awaitPhase("orders", v1.Failed, 0), v1.ConditionReconciled, metav1.ConditionFalse, "Refused")

	Check(t, c.Delete(t.Context(), quota))
	c.awaitPhase("orders", v1.Provisioning, 0)
}

func hasCondition(t *testing.T, db *v1.Database, kind string, status metav1.ConditionStatus, reason string) {
	t.Helper()
	got := meta.FindStatusCondition(db.Status.Conditions, kind)
	if got == nil || got.Status != status || got.Reason != reason || got.ObservedGeneration != db.Generation {
		t.Errorf("%s is %+v, want %s because of %s at generation %d", kind, got, status, reason, db.Generation)
	}
}

func (c cluster) awaitEvent(eventType, reason string) {
	c.t.Helper()
	Eventually(c.t, "there is an event for "+reason, func() error {
		var events corev1.EventList
		Check(c.t, c.List(c.t.Context(), &events, client.InNamespace("default")))
		return Holds(slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return e.Type == eventType && e.Reason == reason }))
	})
}
