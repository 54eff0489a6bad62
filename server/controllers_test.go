package server_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server/servertest"
)

// collectsChildOf deletes a Note, and waits for the collector to take its child.
func collectsChildOf(t *testing.T, config *rest.Config, owner *unstructured.Unstructured) {
	t.Helper()
	ctx, client := t.Context(), notes(config, "default")
	child := note(owner.GetName()+"-child", "")
	child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	Must(client.Create(ctx, child, metav1.CreateOptions{}))(t)
	Check(t, client.Delete(ctx, owner.GetName(), metav1.DeleteOptions{}))
	Eventually(t, "the child is collected", func() error { return gone(client.Get(ctx, child.GetName(), metav1.GetOptions{})) })
}

func TestCollectsGarbageOfNewAndReturningCRDs(t *testing.T) {
	t.Parallel()
	config := servertest.Start(t)
	crds := dynamic.NewForConfigOrDie(config).Resource(crdResource)
	for range 2 {
		collectsChildOf(t, config, installNotes(t, config, note("owner", "")))
		Check(t, crds.Delete(t.Context(), "notes.desk.example", metav1.DeleteOptions{}))
		Eventually(t, "the CRD is gone", func() error { return gone(crds.Get(t.Context(), "notes.desk.example", metav1.GetOptions{})) })
	}
}

func TestDeletesNamespaces(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t, noteCRD)
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	Must(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "desk"}}, metav1.CreateOptions{}))(t)
	// A Pod is admitted only once the namespace has its default ServiceAccount.
	Eventually(t, "a Pod is admitted", func() error {
		_, err := core.Pods("desk").Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "lamp"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "lamp", Image: "lamp"}}},
		}, metav1.CreateOptions{})
		return err
	})
	Must(core.PersistentVolumeClaims("desk").Create(ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "drawer"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{}))(t)
	held := note("held", "")
	held.SetFinalizers([]string{"desk.example/pin"})
	Must(notes(config, "desk").Create(ctx, held, metav1.CreateOptions{}))(t)

	Check(t, core.Namespaces().Delete(ctx, "desk", metav1.DeleteOptions{}))
	Eventually(t, "the finalizer is named as the cause", func() error {
		return Holds(slices.ContainsFunc(Must(core.Namespaces().Get(ctx, "desk", metav1.GetOptions{}))(t).Status.Conditions, func(c corev1.NamespaceCondition) bool {
			return c.Type == corev1.NamespaceFinalizersRemaining && c.Status == corev1.ConditionTrue
		}))
	})
	Must(notes(config, "desk").Patch(ctx, "held", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}))(t)
	Eventually(t, "the namespace is gone", func() error { return gone(core.Namespaces().Get(ctx, "desk", metav1.GetOptions{})) })
	if left := Must(core.PersistentVolumeClaims("desk").List(ctx, metav1.ListOptions{}))(t).Items; len(left) > 0 {
		t.Errorf("%s outlived its namespace", left[0].Name)
	}
}

func TestAggregatesClusterRoles(t *testing.T) {
	t.Parallel()
	roles := kubernetes.NewForConfigOrDie(servertest.Start(t)).RbacV1().ClusterRoles()
	Must(roles.Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: "read-notes", Labels: map[string]string{"rbac.authorization.k8s.io/aggregate-to-view": "true"}},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{"desk.example"}, Resources: []string{"notes"}, Verbs: []string{"get"}}},
	}, metav1.CreateOptions{}))(t)
	Eventually(t, "admin may read notes", func() error {
		return Holds(slices.ContainsFunc(Must(roles.Get(t.Context(), "admin", metav1.GetOptions{}))(t).Rules, func(r rbacv1.PolicyRule) bool {
			return slices.Contains(r.Resources, "notes")
		}))
	})
}

func TestOrphansDependentsOfANewCRD(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(*testing.T, *rest.Config, *unstructured.Unstructured) *unstructured.Unstructured{
		"served at once": installNotes,
		"served late":    installNotesSlowly,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, config := t.Context(), servertest.Start(t)
			maps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
			orphan := func(name string, then func(*corev1.ConfigMap)) {
				then(Must(maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))(t))
				Check(t, maps.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
				Eventually(t, "the owner is gone", func() error { return gone(maps.Get(ctx, name, metav1.GetOptions{})) })
			}
			orphan("proof-that-the-collector-runs", func(*corev1.ConfigMap) {})
			orphan("owner", func(owner *corev1.ConfigMap) {
				child := note("child", "")
				child.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}})
				install(t, config, child)
			})
			if child, err := notes(config, "default").Get(ctx, "child", metav1.GetOptions{}); err != nil || len(child.GetOwnerReferences()) > 0 {
				t.Errorf("the child was not orphaned: %v, %v", child, err)
			}
		})
	}
}

// installNotesSlowly is installNotes as on a busy server, where a CRD takes a second to be served.
func installNotesSlowly(t *testing.T, config *rest.Config, first *unstructured.Unstructured) (created *unstructured.Unstructured) {
	crds := dynamic.NewForConfigOrDie(config).Resource(crdResource)
	unserved := strings.Replace(string(Must(os.ReadFile(noteCRD))(t)), "served: true", "served: false", 1)
	crd := Must(crds.Create(t.Context(), parse(t, unserved), metav1.CreateOptions{}))(t)
	time.Sleep(time.Second)
	Must(crds.Patch(t.Context(), crd.GetName(), types.JSONPatchType, []byte(`[{"op":"replace","path":"/spec/versions/0/served","value":true}]`), metav1.PatchOptions{}))(t)
	Eventually(t, "a Note can be created", func() (err error) {
		created, err = notes(config, "default").Create(t.Context(), first, metav1.CreateOptions{})
		return err
	})
	return created
}
