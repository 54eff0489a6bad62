package exampletest

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/shell"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

const asOperator = "operator"

// RunOperatorIfAsked belongs first in TestMain. It lets the test binary be the
// operator's process, which saves building another.
func RunOperatorIfAsked(main func()) {
	if len(os.Args) > 1 && os.Args[1] == asOperator {
		os.Args = slices.Delete(os.Args, 1, 2)
		main()
		os.Exit(0)
	}
}

// Deploy applies manifests to a server with a node, on which the test binary takes the place
// of an image. It returns an administrator's access once all Deployments are available.
func Deploy(t *testing.T, image string, manifests ...string) *rest.Config {
	t.Helper()
	reservePorts(t)
	config := servertest.StartWith(t, server.Options{
		Nodes:  1,
		Images: map[string]string{image: shell.Quote(Must(os.Executable())(t)) + " " + asOperator},
		Apply:  manifests,
	}).Config()
	client := kubernetes.NewForConfigOrDie(config)
	t.Cleanup(func() {
		if t.Failed() {
			showLogs(t, client)
		}
	})
	Eventually(t, "the operator is available", func() error {
		for _, d := range Must(client.AppsV1().Deployments("").List(t.Context(), metav1.ListOptions{}))(t).Items {
			if !isRolledOut(d) {
				return fmt.Errorf("%s has the status %+v", d.Name, d.Status)
			}
		}
		return nil
	})
	return config
}

func isRolledOut(d appsv1.Deployment) bool {
	return d.Status.ObservedGeneration == d.Generation && d.Status.AvailableReplicas == *d.Spec.Replicas
}

// AwaitPermission returns once an account may do something. The server's authorizer sees new roles a
// moment late, and an operator that is refused during its setup exits.
func AwaitPermission(t *testing.T, account *rest.Config, action authorizationv1.ResourceAttributes) {
	t.Helper()
	reviews := kubernetes.NewForConfigOrDie(account).AuthorizationV1().SelfSubjectAccessReviews()
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
	Eventually(t, "the account may "+action.Verb+" "+action.Resource, func() error {
		return Holds(Must(reviews.Create(t.Context(), review, metav1.CreateOptions{}))(t).Status.Allowed)
	})
}

// reservePorts makes the examples take turns: their manifests name the same ports,
// and go test runs packages at the same time.
func reservePorts(t *testing.T) {
	path := filepath.Join(os.TempDir(), fmt.Sprintf("crdkit-examples-%d.lock", os.Getuid()))
	lock := Must(fileutil.LockFile(path, os.O_WRONLY|os.O_CREATE, 0o600))(t)
	t.Cleanup(func() { Check(t, lock.Close()) })
	for _, port := range []string{"8080", "8081", "9443"} {
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil && os.Getenv("CRDKIT_TEST_ALL_TOOLS") == "" {
			t.Skipf("the operator needs port %s: %v", port, err)
		}
		Check(t, err)
		Check(t, listener.Close())
	}
}

func showLogs(t *testing.T, client kubernetes.Interface) {
	ctx := context.WithoutCancel(t.Context())
	for _, pod := range Must(client.CoreV1().Pods("").List(ctx, metav1.ListOptions{}))(t).Items {
		log, _ := client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(ctx) // an error's body says why
		t.Logf("Pod %s: %+v\n%s", pod.Name, pod.Status.ContainerStatuses, log)
	}
}
