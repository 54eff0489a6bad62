package network_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/shell"
	"github.com/crdkit/crdkit/server"
)

// trap is the HTTP proxy of these tests and the address of their made-up nodes. Nothing may dial it.
var trap struct {
	port  int
	calls atomic.Int32
}

func TestMain(m *testing.M) {
	if port := os.Getenv("BACKEND_PORT"); port != "" {
		log.Fatal(serveBackend(port))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	trap.port = listener.Addr().(*net.TCPAddr).Port
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			trap.calls.Add(1)
			_ = conn.Close()
		}
	}()
	proxy := "http://" + listener.Addr().String()
	for name, value := range map[string]string{"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// serveBackend is a webhook and an aggregated API that give their Pod's name in each answer.
func serveBackend(port string) error {
	name := os.Getenv("BACKEND_POD")
	certificate, err := tls.X509KeyPair([]byte(os.Getenv("BACKEND_CERT")), []byte(os.Getenv("BACKEND_KEY")))
	if err != nil {
		return err
	}
	http.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "this is ", name) })
	http.HandleFunc("/validate", func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "refused by " + name}}
			_ = json.NewEncoder(w).Encode(review)
		}
	})
	http.HandleFunc("/convert", func(w http.ResponseWriter, r *http.Request) {
		var review extensionsv1.ConversionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &extensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusFailure, Message: "not converted by " + name}}
			_ = json.NewEncoder(w).Encode(review)
		}
	})
	http.HandleFunc("/apis/ext.example.com/v1", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(metav1.APIResourceList{GroupVersion: "ext.example.com/v1"})
	})
	http.HandleFunc("/apis/ext.example.com/v1/callers", func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) > 0 {
			_ = json.NewEncoder(w).Encode(caller{r.Header.Get("X-Remote-User"), r.TLS.PeerCertificates[0].Raw})
		}
	})
	listener, err := tls.Listen("tcp", "127.0.0.1:"+port, &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequestClientCert})
	if err != nil {
		return err
	}
	fmt.Println("first line\nlast line")
	return (&http.Server{ErrorLog: log.New(io.Discard, "", 0)}).Serve(listener)
}

type caller struct {
	User        string
	Certificate []byte
}

type cluster struct {
	livetest.Cluster
	authority pki.Pair
}

func start(t *testing.T, options server.Options) cluster {
	t.Cleanup(func() {
		if calls := trap.calls.Load(); calls > 0 {
			t.Errorf("a node's address or the HTTP proxy was dialed %d times", calls)
		}
	})
	return cluster{livetest.Start(t, options), Must(pki.NewAuthority("test", pki.Decade))(t)}
}

func startWithProcesses(t *testing.T) cluster {
	return start(t, server.Options{Nodes: 1, Images: images(t)})
}

func images(t *testing.T) map[string]string {
	return map[string]string{"backend": shell.Quote(Must(os.Executable())(t))}
}

func container(name, image string, port int, pair pki.Pair) string {
	return fmt.Sprintf(`{name: main, image: %s, ports: [{name: https, containerPort: %d}], readinessProbe: {tcpSocket: {port: https}, periodSeconds: 1}, `+
		`env: [{name: BACKEND_PORT, value: "%[2]d"}, {name: BACKEND_POD, value: %q}, {name: BACKEND_CERT, value: %q}, {name: BACKEND_KEY, value: %q}]}`, image, port, name, pair.Cert, pair.Key)
}

const gateService = "{apiVersion: v1, kind: Service, metadata: {name: gate}, spec: {selector: {app: gate}, ports: [{port: 443, targetPort: https}]}}"

// runBackend starts a Pod behind the Service, and returns its port once it is ready.
func (c cluster) runBackend(name, image string) int {
	port := FreeAddress(c.T).Port
	pair := Must(c.authority.Serving([]string{"gate.default.svc"}, pki.Decade))(c.T)
	Eventually(c.T, "Pods can be created", func() error {
		_, err := c.Kube.CoreV1().ServiceAccounts("default").Get(c.T.Context(), "default", metav1.GetOptions{})
		return err
	})
	c.Apply(gateService+"\n---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: gate}}, spec: {containers: [%s]}}", name, container(name, image, port, pair))
	Eventually(c.T, name+" is ready", func() error {
		if pod := c.pod(name); !podutil.IsPodReady(pod) {
			return fmt.Errorf("its status is %+v", pod.Status)
		}
		return nil
	})
	return port
}

func (c cluster) pod(name string) *corev1.Pod {
	return Must(c.Kube.CoreV1().Pods("default").Get(c.T.Context(), name, metav1.GetOptions{}))(c.T)
}

func (c cluster) bundle() string { return base64.StdEncoding.EncodeToString(c.authority.Cert) }

func (c cluster) clientConfig(service, path string) string {
	return fmt.Sprintf("{service: {namespace: default, name: %s, path: %s}, caBundle: %s}", service, path, c.bundle())
}

func (c cluster) useConversionWebhook() {
	c.Patch(livetest.Path, "{spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "+c.clientConfig("gate", "/convert")+"}}}}")
}

func (c cluster) registerAPI() {
	c.Apply(`apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.ext.example.com}
spec: {group: ext.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: gate}, caBundle: %s}`, c.bundle())
}

// createKiln makes a dry run in a version. v1 needs a conversion, and v1beta1 does not.
func (c cluster) createKiln(version string) func() string {
	return func() string {
		body := `{"apiVersion": "example.com/` + version + `", "kind": "Kiln", "metadata": {"name": "big"}}`
		return fmt.Sprint(c.Kube.CoreV1().RESTClient().Post().AbsPath("/apis/example.com", version, "namespaces/default/kilns").Param("dryRun", "All").
			SetHeader("Content-Type", "application/json").Body([]byte(body)).Do(c.T.Context()).Error())
	}
}

// get gives the body, also that of an error.
func (c cluster) get(uri string) func() string {
	return func() string {
		body, _ := c.Kube.CoreV1().RESTClient().Get().RequestURI(uri).SetHeader("Accept", "application/json").DoRaw(c.T.Context())
		return string(body)
	}
}

// stream tries exec or attach by both of kubectl's protocols.
func (c cluster) stream(pod, subresource string, want ...string) {
	c.T.Helper()
	url := c.Kube.CoreV1().RESTClient().Post().Namespace("default").Resource("pods").Name(pod).SubResource(subresource).
		VersionedParams(&corev1.PodExecOptions{Command: []string{"true"}, Stdout: true}, scheme.ParameterCodec).URL()
	for _, executor := range []remotecommand.Executor{
		Must(remotecommand.NewSPDYExecutor(c.Config, http.MethodPost, url))(c.T),
		Must(remotecommand.NewWebSocketExecutor(c.Config, http.MethodGet, url.String()))(c.T),
	} {
		c.awaitAnswer(func() string {
			return fmt.Sprint(executor.StreamWithContext(c.T.Context(), remotecommand.StreamOptions{Stdout: new(strings.Builder)}))
		}, want...)
	}
}

// awaitAnswer calls until the answer has all the wanted parts, since the server's caches follow each change a moment later.
func (c cluster) awaitAnswer(call func() string, want ...string) {
	c.T.Helper()
	Eventually(c.T, fmt.Sprintf("the answer has %q", want), func() error {
		answer := call()
		for _, part := range want {
			if !strings.Contains(answer, part) {
				return fmt.Errorf("it is %s", answer)
			}
		}
		return nil
	})
}
