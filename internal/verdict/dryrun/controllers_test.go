package dryrun_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	jobcontroller "k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/replication"
	"k8s.io/kubernetes/pkg/controller/statefulset"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/stock"
	workloads "github.com/crdkit/crdkit/internal/verdict/workload"
)

func runControllers(t *testing.T, client kubernetes.Interface) {
	ctx, shared := logr.NewContext(t.Context(), logr.Discard()), informers.NewSharedInformerFactory(client, 0)
	apps, batch, core := shared.Apps().V1(), shared.Batch().V1(), shared.Core().V1()
	controllers := []interface{ Run(context.Context, int) }{
		Must(deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(), client))(t),
		replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), core.Pods(), client, 10),
		replication.NewReplicationManager(ctx, core.Pods(), core.ReplicationControllers(), client, 10),
		statefulset.NewStatefulSetController(ctx, core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), client),
		Must(daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), core.Pods(), core.Nodes(), client, flowcontrol.NewBackOff(time.Second, time.Minute)))(t),
		Must(jobcontroller.NewController(ctx, client, core.Pods(), batch.Jobs(), nil, nil))(t),
		Must(cronjob.NewControllerV2(ctx, batch.Jobs(), batch.CronJobs(), client))(t),
	}
	shared.Start(ctx.Done())
	var running sync.WaitGroup
	for _, controller := range controllers {
		running.Go(func() { controller.Run(ctx, 1) })
	}
	t.Cleanup(running.Wait)
}

// generated matches UIDs, hashes, scheduled minutes and random suffixes.
var generated = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b\d{8}\b|\b[bcdfghjklmnpqrstvwxz2456789]{5,10}\b`)

// describe is what a controller decides of an object.
func describe(t *testing.T, object *unstructured.Unstructured) string {
	return generated.ReplaceAllString(string(Must(json.Marshal([]any{
		object.GetName(), object.GetGenerateName(), object.GetLabels(), object.GetAnnotations(), object.GetFinalizers(), object.GetOwnerReferences(), object.Object["spec"],
	}))(t)), "*")
}

func TestChildrenAgreeWithRunningControllers(t *testing.T) {
	config := stock.Start(t, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	client, objects := kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	Must(client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}, metav1.CreateOptions{}))(t)
	runControllers(t, client)
	collection := func(object *unstructured.Unstructured, namespace string) dynamic.ResourceInterface {
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		return objects.Resource(resource).Namespace(namespace)
	}

	// leaves follows a stored workload down to its Pods and claims, as the server would store those.
	var leaves func(t *testing.T, stored *unstructured.Unstructured) []*unstructured.Unstructured
	leaves = func(t *testing.T, stored *unstructured.Unstructured) (found []*unstructured.Unstructured) {
		if !workloads.Is(stored.GroupVersionKind().GroupKind()) {
			return []*unstructured.Unstructured{stored}
		}
		typed := Must(scheme.Scheme.New(stored.GroupVersionKind()))(t)
		Check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, typed))
		for _, child := range Must(workloads.Children(typed))(t) {
			object := &unstructured.Unstructured{Object: Must(runtime.DefaultUnstructuredConverter.ToUnstructured(child.Object))(t)}
			object.SetGroupVersionKind(child.Kind)
			object.SetNamespace("default") // where the names are free
			object = Must(collection(object, "default").Create(t.Context(), object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))(t)
			found = append(found, leaves(t, object)...)
		}
		return found
	}

	const indexed = "completionMode: Indexed, completions: 2, parallelism: 2, backoffLimitPerIndex: 1,"
	for i, text := range []string{
		workload("Deployment", "a", "", ""), workload("ReplicaSet", "a", "", ""), workload("ReplicationController", "a", "", ""),
		workload("DaemonSet", "a", "", "hostNetwork: true,"), workload("Job", "a", "", ""), workload("Job", "a", indexed, ""), workload("CronJob", "a", indexed, ""),
		workload("StatefulSet", "a", `serviceName: peers, replicas: 2, ordinals: {start: 9}, podManagementPolicy: Parallel,
  volumeClaimTemplates: [{metadata: {name: data, labels: {tier: hot}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],`,
			"volumes: [{name: scratch, emptyDir: {}}, {name: data, emptyDir: {}}],"),
	} {
		object, namespace := &unstructured.Unstructured{Object: parse(t, text)}, fmt.Sprint("n", i)
		t.Run(object.GetKind(), func(t *testing.T) {
			Must(client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{}))(t)
			stored := Must(collection(object, namespace).Create(t.Context(), object, metav1.CreateOptions{}))(t)
			if object.GetKind() == "CronJob" { // a run that was missed starts at once
				patch := fmt.Appendf(nil, `{"status": {"lastScheduleTime": %q}}`, time.Now().Add(-48*time.Hour).Format(time.RFC3339))
				Must(collection(object, namespace).Patch(t.Context(), "a", types.MergePatchType, patch, metav1.PatchOptions{}, "status"))(t)
				Must(collection(object, namespace).Patch(t.Context(), "a", types.MergePatchType, []byte(`{"spec": {"schedule": "@hourly"}}`), metav1.PatchOptions{}))(t)
			}
			predicted := leaves(t, stored)
			if len(predicted) == 0 {
				t.Fatal("it has no children")
			}
			for _, child := range predicted {
				Eventually(t, "the controller makes the same", func() error {
					var made []string
					for _, item := range Must(collection(child, namespace).List(t.Context(), metav1.ListOptions{}))(t).Items {
						made = append(made, describe(t, &item))
					}
					if want := describe(t, child); !slices.Contains(made, want) {
						return fmt.Errorf("got\n%s\nwant\n%s", made, want)
					}
					return nil
				})
			}
		})
	}
}
