package cli_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestEnvtestDialsOnlyAKubeletThatASuiteAsksFor(t *testing.T) {
	useAssets(t)
	for _, asked := range []bool{false, true} {
		var calls atomic.Int32
		kubelet := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
		t.Cleanup(kubelet.Close)
		env := new(envtest.Environment)
		if asked {
			env.ControlPlane.GetAPIServer().Configure().Set("kubelet-preferred-address-types", "InternalIP")
		}
		core := startEnvtest(t, env).CoreV1()
		Must(core.Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "one"}, Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)}},
		}}, metav1.CreateOptions{}))(t)
		Must(core.Pods("default").Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "lamp"},
			Spec:       corev1.PodSpec{NodeName: "one", Containers: []corev1.Container{{Name: "lamp", Image: "lamp:1"}}},
		}, metav1.CreateOptions{}))(t)
		err := core.Pods("default").GetLogs("lamp", &corev1.PodLogOptions{}).Do(t.Context()).Error()
		if dialed, refused := calls.Load() > 0, strings.Contains(fmt.Sprint(err), "--nodes"); dialed != asked || refused == asked {
			t.Errorf("asked for: %t, dialed: %t, error: %v", asked, dialed, err)
		}
	}
}

// Before 1.37, upstream would send these calls to the proxy.
func TestEnvtestRoutesWebhooksOfAnOlderRelease(t *testing.T) {
	useAssets(t, "--kubernetes-version", "1.35")
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the proxy was asked for %s", r.Host) }))
	t.Cleanup(proxy.Close)
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")
	authority := Must(pki.NewAuthority("test", pki.Decade))(t)
	pair := Must(authority.Serving([]string{"gate.default.svc"}, pki.Decade))(t)
	hook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	hook.TLS = &tls.Config{Certificates: []tls.Certificate{Must(tls.X509KeyPair(pair.Cert, pair.Key))(t)}}
	hook.StartTLS()
	t.Cleanup(hook.Close)
	port := int32(hook.Listener.Addr().(*net.TCPAddr).Port)

	admin, gate := startEnvtest(t, new(envtest.Environment)), metav1.ObjectMeta{Name: "gate"}
	services := admin.CoreV1().Services("default")
	Must(services.Create(t.Context(), &corev1.Service{ObjectMeta: gate, Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": "gate"}, Ports: []corev1.ServicePort{{Port: port}},
	}}, metav1.CreateOptions{}))(t)
	Must(admin.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: gate, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "gate.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		ClientConfig: admissionv1.WebhookClientConfig{CABundle: authority.Cert, Service: &admissionv1.ServiceReference{Namespace: "default", Name: "gate", Port: &port}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
		}},
	}}}, metav1.CreateOptions{}))(t)
	awaitError := func(want string) {
		Eventually(t, "the error has "+want, func() error {
			_, err := admin.CoreV1().Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: gate}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if !strings.Contains(fmt.Sprint(err), want) {
				return fmt.Errorf("it is %q", fmt.Sprint(err))
			}
			return nil
		})
	}
	awaitError("--nodes 1 --image")
	Must(services.Patch(t.Context(), "gate", types.MergePatchType, []byte(`{"spec": {"type": "ExternalName", "externalName": "localhost"}}`), metav1.PatchOptions{}))(t)
	awaitError("status code 418")
}
