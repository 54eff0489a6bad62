package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/examples/internal/exampletest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

func TestMain(m *testing.M) {
	exampletest.RunOperatorIfAsked(main)
	ctrl.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// cluster is an administrator's access to a server with the operator deployed.
type cluster struct {
	client.Client
	t      *testing.T
	config *rest.Config
}

// deploy applies deploy/, and does the kubelet's part: it runs the operator with
// the Deployment's arguments and ServiceAccount, behind its Service.
func deploy(t *testing.T, crds ...string) cluster {
	t.Helper()
	return deployOn(t, server.Options{CRDs: crds})
}

func deployOn(t *testing.T, options server.Options) cluster {
	t.Helper()
	options.Apply = []string{"deploy"}
	config := servertest.StartWith(t, options).Config()
	c := cluster{Must(client.New(config, client.Options{Scheme: newScheme()}))(t), t, config}
	const namespace = "database-system"
	pod := c.operatorPod()

	var s settings
	flags := flag.NewFlagSet(operatorName, flag.ContinueOnError)
	s.bind(flags)
	Check(t, flags.Parse(strings.Fields(strings.ReplaceAll(strings.Join(pod.Containers[0].Args, " "), "$(POD_NAMESPACE)", namespace))))
	webhooks := FreeAddress(t)
	s.endpoint.Listen, s.endpoint.ServicePort = webhooks.String(), int32(webhooks.Port)
	s.manager.HealthProbeBindAddress, s.manager.Metrics.BindAddress = "0", "0"
	s.manager.Controller.SkipNameValidation = new(true) // the tests share a process

	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.endpoint.Service}}
	Check(t, c.patch(service, `{"spec": {"type": "ExternalName", "externalName": "localhost"}}`))

	account := servertest.AsServiceAccount(t, config, namespace, pod.ServiceAccountName)
	// One right of its ClusterRole, and one of its Role.
	exampletest.AwaitPermission(t, account, authorizationv1.ResourceAttributes{Verb: "create", Resource: "services"})
	exampletest.AwaitPermission(t, account, authorizationv1.ResourceAttributes{Verb: "create", Resource: "secrets", Namespace: namespace})
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := run(ctx, account, s); err != nil {
			t.Errorf("the operator ended with %v", err)
		}
	}()
	t.Cleanup(func() { stop(); <-ended })
	Eventually(t, "the webhooks act", func() error {
		if t.Failed() {
			t.FailNow()
		}
		return c.webhooksAct()
	})
	return c
}

func (c cluster) operatorPod() corev1.PodSpec {
	c.t.Helper()
	var deployment appsv1.Deployment
	Check(c.t, c.Get(c.t.Context(), client.ObjectKey{Namespace: "database-system", Name: operatorName}, &deployment))
	return deployment.Spec.Template.Spec
}

func (c cluster) webhooksAct() error {
	db := database("probe", v1.Redis)
	if err := c.Create(c.t.Context(), db, client.DryRunAll); err != nil {
		return err
	}
	if db.Spec.Storage == nil || !apierrors.IsInvalid(c.Create(c.t.Context(), database("no.dots", v1.Redis), client.DryRunAll)) {
		return errors.New("requests get past them")
	}
	return nil
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

func database(name string, engine v1.Engine) *v1.Database {
	return &v1.Database{ObjectMeta: named(name), Spec: v1.DatabaseSpec{Engine: engine}}
}

func (c cluster) create(name string, engine v1.Engine) *v1.Database {
	c.t.Helper()
	db := database(name, engine)
	Check(c.t, c.Create(c.t.Context(), db))
	return db
}

func (c cluster) patch(object client.Object, patch string) error {
	return c.Patch(c.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// await reads an object until it is as wanted, and returns it.
func await[T any, Pointer interface {
	*T
	client.Object
}](c cluster, name, what string, wanted func(Pointer) bool) (object Pointer) {
	c.t.Helper()
	Eventually(c.t, what, func() error {
		object = new(T)
		if err := c.Get(c.t.Context(), client.ObjectKey{Namespace: "default", Name: name}, object); err != nil || wanted(object) {
			return err
		}
		return fmt.Errorf("it is %+v", object)
	})
	return object
}

func exists[T client.Object](T) bool { return true }

func (c cluster) awaitPhase(name string, phase v1.Phase, ready int32) *v1.Database {
	c.t.Helper()
	return await(c, name, fmt.Sprintf("it is %s with %d ready", phase, ready), func(db *v1.Database) bool {
		return db.Status.Phase == phase && db.Status.ReadyReplicas == ready
	})
}

// runPods does the part of the StatefulSet controller, to hold a state that a rollout only passes through.
func (c cluster) runPods(name string, replicas, updated, ready int32) {
	c.t.Helper()
	set := await(c, name, "the StatefulSet exists", exists[*appsv1.StatefulSet])
	patch := client.MergeFrom(set.DeepCopy())
	set.Status = appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, Replicas: replicas, UpdatedReplicas: updated, ReadyReplicas: ready}
	Check(c.t, c.Status().Patch(c.t.Context(), set, patch))
}
