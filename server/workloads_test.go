package server_test

import (
	"crypto/x509/pkix"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/jsonpath"
	"k8s.io/client-go/util/keyutil"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

const (
	workloads = "testdata/workloads.yaml"
	shopCore  = "/api/v1/namespaces/shop/"
	shopApps  = "/apis/apps/v1/namespaces/shop/"
)

// awaitField waits until a JSONPath template gives want for the object at path.
func awaitField(t *testing.T, client kubernetes.Interface, path, template, want string) {
	t.Helper()
	printer := jsonpath.New(path)
	Check(t, printer.Parse(template))
	Eventually(t, fmt.Sprintf("%s of %s is %q", template, path, want), func() error {
		body, err := client.Discovery().RESTClient().Get().RequestURI(path).DoRaw(t.Context())
		if err != nil {
			return err
		}
		var object any
		Check(t, json.Unmarshal(body, &object))
		var got strings.Builder
		if err := printer.Execute(&got, object); err != nil || got.String() == want {
			return err
		}
		return fmt.Errorf("it is %q", got.String())
	})
}

func mergePatch(t *testing.T, client kubernetes.Interface, path, patch string) {
	t.Helper()
	Must(client.Discovery().RESTClient().Patch(types.MergePatchType).AbsPath(path).Body([]byte(patch)).DoRaw(t.Context()))(t)
}

func userOf(t *testing.T, config *rest.Config) string {
	t.Helper()
	review := Must(kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}))(t)
	return review.Status.UserInfo.Username
}

func TestRunsWorkloadsAndLeavesNothing(t *testing.T) {
	leavesNothing(t)
	ctx, config := t.Context(), servertest.StartWith(t, server.Options{Nodes: 2, Apply: []string{workloads}}).Config()
	client := kubernetes.NewForConfigOrDie(config)
	for _, want := range [][3]string{
		{shopApps + "deployments/web", "{.status.availableReplicas}", "3"},
		{shopApps + "daemonsets/agent", "{.status.numberReady}", "2"},
		{shopApps + "statefulsets/db", "{.status.readyReplicas}", "1"},
		{shopCore + "persistentvolumeclaims/uploads", "{.spec.storageClassName} {.status.phase}", "standard Bound"},
		{shopCore + "configmaps/kube-root-ca.crt", `{.data.ca\.crt}`, string(config.CAData)},
		{"/apis/batch/v1/namespaces/shop/jobs/migrate", "{.status.succeeded}", "2"},
		{"/apis/policy/v1/namespaces/shop/poddisruptionbudgets/web", "{.status.disruptionsAllowed}", "2"},
		{"/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices", "{.items[*].endpoints[*].conditions.ready}", "true true true"},
		{"/api/v1/namespaces/default/endpoints/kubernetes", "{.subsets[*].addresses[*].ip}", "192.0.2.1"},
		{"/api/v1/namespaces/default/secrets/token", "{.data.namespace}", "ZGVmYXVsdA=="},
		{"/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/typo", "{.status.typeChecking.expressionWarnings[*].fieldRef}", "spec.validations[0].expression"},
	} {
		awaitField(t, client, want[0], want[1], want[2])
	}

	t.Run("a quota counts a new CRD's objects", func(t *testing.T) {
		installNotes(t, config, note("first", ""))
		const quota, used = "/api/v1/namespaces/default/resourcequotas/notes", `{.status.used.count/notes\.desk\.example}`
		awaitField(t, client, quota, used, "1")
		Check(t, notes(config, "default").Delete(ctx, "first", metav1.DeleteOptions{}))
		awaitField(t, client, quota, used, "0")
	})
	t.Run("a Secret's token works", func(t *testing.T) {
		token := Must(client.CoreV1().Secrets("default").Get(ctx, "token", metav1.GetOptions{}))(t).Data["token"]
		if user := userOf(t, withToken(config, string(token))); user != "system:serviceaccount:default:default" {
			t.Errorf("it is %s's", user)
		}
	})
	t.Run("an approved request gets a certificate that works", func(t *testing.T) {
		requests, holder := client.CertificatesV1().CertificateSigningRequests(), rest.AnonymousClientConfig(config)
		holder.KeyData = Must(keyutil.MakeEllipticPrivateKeyPEM())(t)
		request := Must(requests.Create(ctx, &certificatesv1.CertificateSigningRequest{
			ObjectMeta: metav1.ObjectMeta{Name: "ada"},
			Spec: certificatesv1.CertificateSigningRequestSpec{
				SignerName: certificatesv1.KubeAPIServerClientSignerName, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
				Request: Must(cert.MakeCSR(Must(keyutil.ParsePrivateKeyPEM(holder.KeyData))(t), &pkix.Name{CommonName: "ada"}, nil, nil))(t),
			},
		}, metav1.CreateOptions{}))(t)
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue}}
		Must(requests.UpdateApproval(ctx, "ada", request, metav1.UpdateOptions{}))(t)
		Eventually(t, "it is signed", func() error {
			holder.CertData = Must(requests.Get(ctx, "ada", metav1.GetOptions{}))(t).Status.Certificate
			return Holds(len(holder.CertData) > 0)
		})
		if user := userOf(t, holder); user != "ada" {
			t.Errorf("it is %s's", user)
		}
	})
	t.Run("a claim grows", func(t *testing.T) {
		mergePatch(t, client, shopCore+"persistentvolumeclaims/uploads", `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`)
		awaitField(t, client, shopCore+"persistentvolumeclaims/uploads", "{.status.capacity.storage}", "2Gi")
	})
	t.Run("a taint evicts", func(t *testing.T) {
		mergePatch(t, client, "/api/v1/nodes/node-1", `{"spec":{"taints":[{"key":"repair","effect":"NoExecute"}]}}`)
		awaitField(t, client, shopCore+"pods?labelSelector=app%3Dweb", "{.items[*].spec.nodeName}", "node-2 node-2 node-2")
	})
	t.Run("only a retained volume outlives the namespace", func(t *testing.T) {
		Check(t, client.CoreV1().Namespaces().Delete(ctx, "shop", metav1.DeleteOptions{}))
		Eventually(t, "the namespace is gone", func() error { return gone(client.CoreV1().Namespaces().Get(ctx, "shop", metav1.GetOptions{})) })
		awaitField(t, client, "/api/v1/persistentvolumes", "{.items[*].spec.claimRef.name} {.items[*].status.phase}", "data-db-0 Released")
	})
}

func TestRestartsWithAnotherNumberOfNodes(t *testing.T) {
	t.Parallel()
	options := server.Options{DataDir: t.TempDir(), Apply: []string{workloads}}
	for _, names := range []string{"node-1 node-2", "node-1", "node-1 node-2 node-3"} {
		options.Nodes = len(strings.Fields(names))
		s := servertest.StartWith(t, options)
		client := kubernetes.NewForConfigOrDie(s.Config())
		awaitField(t, client, "/api/v1/nodes", "{.items[*].metadata.name}", names)
		awaitField(t, client, shopApps+"daemonsets/agent", "{.status.numberReady}", fmt.Sprint(options.Nodes))
		if options.Nodes == 1 {
			awaitField(t, client, shopCore+"pods?labelSelector=app%3Dweb", "{.items[*].spec.nodeName} {.items[*].status.phase}", "node-1 node-1 node-1 Running Running Running")
		}
		Check(t, s.Close())
		options.Apply = nil
	}
}

func TestAnotherReplicaTakesOverTheNodes(t *testing.T) {
	t.Parallel()
	access, _ := startCluster(t)
	leader := servertest.StartWith(t, server.Options{Etcd: access, Nodes: 2, Apply: []string{workloads}})
	client := kubernetes.NewForConfigOrDie(servertest.StartWith(t, server.Options{Etcd: access, Nodes: 2}).Config())
	awaitField(t, client, shopApps+"deployments/web", "{.status.availableReplicas}", "3")
	Check(t, leader.Close())
	mergePatch(t, client, shopApps+"deployments/web", `{"spec":{"replicas":5}}`)
	awaitField(t, client, shopApps+"deployments/web", "{.status.availableReplicas}", "5")
}

func TestRefusesAnImpossibleNumberOfNodes(t *testing.T) {
	t.Parallel()
	for _, count := range []int{-1, 5001} {
		if _, err := server.Start(t.Context(), server.Options{Nodes: count}); err == nil || !strings.Contains(err.Error(), "from 0 to 5000") {
			t.Errorf("%d nodes: %v", count, err)
		}
	}
}

func TestAnAbsentNodeDoesNotHoldANamespace(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), kubernetes.NewForConfigOrDie(servertest.Start(t))
	core := client.CoreV1()
	Must(core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "present"}}, metav1.CreateOptions{}))(t)
	Must(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, metav1.CreateOptions{}))(t)
	for _, node := range []string{"absent", "present"} {
		Eventually(t, "a Pod is admitted", func() error {
			_, err := core.Pods("shop").Create(ctx, &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: node},
				Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "lamp", Image: "lamp"}}},
			}, metav1.CreateOptions{})
			return err
		})
	}
	Check(t, core.Namespaces().Delete(ctx, "shop", metav1.DeleteOptions{}))
	awaitField(t, client, shopCore+"pods", "{.items[*].metadata.name}", "present")
	Check(t, core.Nodes().Delete(ctx, "present", metav1.DeleteOptions{}))
	Eventually(t, "the namespace is gone", func() error { return gone(core.Namespaces().Get(ctx, "shop", metav1.GetOptions{})) })
}
