package network_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

const (
	pods     = "/api/v1/namespaces/default/pods/"
	services = "/api/v1/namespaces/default/services/"
	callers  = "/apis/ext.example.com/v1/callers"
)

func TestAddressesWrittenByHandAreNotDialed(t *testing.T) {
	t.Parallel()
	c := start(t, server.Options{})
	c.awaitAnswer(c.get("/api/v1/namespaces/default/serviceaccounts/default"), "uid")
	c.Apply(gateService+`
---
{apiVersion: v1, kind: Node, metadata: {name: one}}
---
{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: gate}}, spec: {nodeName: one, containers: [{name: main, image: web, ports: [{name: https, containerPort: %d}]}]}}`, trap.port)
	c.Patch("/api/v1/nodes/one/status", fmt.Sprintf("{status: {addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: %d}}}}", trap.port))
	c.awaitAnswer(c.get(pods+"a/log"), "is not available", "--nodes")
	c.Patch(pods+"a/status", `{status: {phase: Running, podIP: 127.0.0.1, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: main, state: {running: {}}}]}}`)
	c.wantNothingAnswers("one")
}

func TestSimulatedPodsAreNotDialed(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) cluster{
		"without processes": func(t *testing.T) cluster { return start(t, server.Options{Nodes: 1}) },
		"with another's":    startWithProcesses,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t)
			c.runBackend("a", "web")
			pod := c.pod("a")
			c.wantNothingAnswers(pod.Spec.NodeName)
			for _, ip := range []string{pod.Status.PodIP, pod.Status.HostIP} {
				c.Webhook("kilns", fmt.Sprintf("{url: 'https://%s/'}", ip))
				c.awaitAnswer(c.createKiln("v1beta1"), ip, "--nodes", "--image")
			}
		})
	}
}

// wantNothingAnswers tries each way to the Pod a, its Service and its node.
func (c cluster) wantNothingAnswers(node string) {
	for _, path := range []string{pods + "a/proxy/", pods + "https:a:443/proxy/x", pods + "a/portforward", services + "gate/proxy/"} {
		c.awaitAnswer(c.get(path), "no process runs in Pod default/a (image web)", "--nodes", "--image")
	}
	for _, name := range []string{node, fmt.Sprint(node, ":", trap.port)} {
		c.awaitAnswer(c.get("/api/v1/nodes/"+name+"/proxy/metrics"), "no kubelet", "--nodes")
	}
	c.stream("a", "exec", "exec needs a container", "--nodes", "--image")
	c.stream("a", "attach", "attach needs a container", "--nodes", "--image")
	c.awaitAnswer(c.get(pods+"absent/exec"), `pods \"absent\" not found`)

	if log := Must(c.Kube.CoreV1().Pods("default").GetLogs("a", &corev1.PodLogOptions{Follow: true}).DoRaw(c.T.Context()))(c.T); len(log) > 0 {
		c.T.Errorf("a simulated container logged %q", log)
	}
	c.awaitAnswer(c.get(pods+"a/log?previous=true"), "previous terminated container")
	c.awaitAnswer(c.get(pods+"a/log?container=other"), "container other is not valid")
	c.awaitAnswer(c.get(pods+"a/log?tailLines=-1"), "must be greater than or equal to 0")

	c.useConversionWebhook()
	c.awaitAnswer(c.createKiln("v1"), "conversion webhook", "Service default/gate", "--nodes", "--image")
	c.Webhook("kilns", c.clientConfig("gate", "/validate"))
	c.awaitAnswer(c.createKiln("v1beta1"), "failed calling webhook", "Service default/gate", "no process runs", "--nodes", "--image")

	ip := Must(c.Kube.CoreV1().Services("default").Get(c.T.Context(), "gate", metav1.GetOptions{}))(c.T).Spec.ClusterIP
	c.Webhook("kilns", fmt.Sprintf("{url: 'https://%s/'}", ip))
	c.awaitAnswer(c.createKiln("v1beta1"), ip, "no process runs", "--image")
	for i, host := range []string{"gate.default.svc.cluster.local", ip} {
		c.Apply("{apiVersion: v1, kind: Service, metadata: {name: alias%d}, spec: {type: ExternalName, externalName: %s}}", i, host)
		c.Webhook("kilns", c.clientConfig(fmt.Sprint("alias", i), "/validate"))
		c.awaitAnswer(c.createKiln("v1beta1"), fmt.Sprint("Service default/alias", i), "no process runs", "--image")
	}

	c.registerAPI()
	c.awaitAnswer(c.get(callers), "APIService v1.ext.example.com", "no process runs", "--nodes", "--image")
	c.awaitAnswer(c.get("/apis/apiregistration.k8s.io/v1/apiservices/v1.ext.example.com"), `"status":"False"`)
}

func TestWebhooksReachTheProcessOfAReadyPod(t *testing.T) {
	t.Parallel()
	c := startWithProcesses(t)
	c.runBackend("old", "backend")
	c.useConversionWebhook()
	c.awaitAnswer(c.createKiln("v1"), "not converted by old")
	c.Webhook("kilns", c.clientConfig("gate", "/validate"))
	c.awaitAnswer(c.createKiln("v1beta1"), "refused by old")

	// The old process lives on, and so does the connection to it.
	c.runBackend("new", "backend")
	c.Patch(pods+"old", "{metadata: {labels: null}}")
	c.awaitAnswer(func() string {
		var answers strings.Builder
		for range 20 {
			answers.WriteString(c.createKiln("v1beta1")())
		}
		return fmt.Sprint(strings.Count(answers.String(), "refused by new"), " by new")
	}, "20 by new")

	c.Apply("{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {selector: {app: gate}, ports: [{port: 443, targetPort: https}]}}")
	c.Webhook("kilns", c.clientConfig("other", "/validate"))
	c.awaitAnswer(c.createKiln("v1beta1"), "x509", "not other.default.svc")
	c.Webhook("kilns", "{service: {namespace: default, name: gate, path: /validate}}")
	c.awaitAnswer(c.createKiln("v1beta1"), "x509", "unknown authority")
	c.Patch(services+"gate", "{spec: {ports: [{port: 443, targetPort: absent}]}}")
	c.awaitAnswer(c.createKiln("v1beta1"), `no port named "absent"`)
}

func TestAnAggregatedAPICanTrustTheServer(t *testing.T) {
	t.Parallel()
	c := startWithProcesses(t)
	c.registerAPI()
	c.runBackend("a", "backend")
	c.awaitAnswer(c.get("/apis/apiregistration.k8s.io/v1/apiservices/v1.ext.example.com"), "all checks passed")
	c.awaitAnswer(c.get(callers), `"User":"admin"`)
	var seen caller
	Check(t, json.Unmarshal([]byte(c.get(callers)()), &seen))

	c.awaitAnswer(c.get("/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"), "requestheader-client-ca-file")
	trust := Must(c.Kube.CoreV1().ConfigMaps("kube-system").Get(t.Context(), "extension-apiserver-authentication", metav1.GetOptions{}))(t).Data
	certificate, roots := Must(x509.ParseCertificate(seen.Certificate))(t), x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(trust["requestheader-client-ca-file"]))
	Must(certificate.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}))(t)
	if trust["requestheader-allowed-names"] != fmt.Sprintf("[%q]", certificate.Subject.CommonName) || trust["requestheader-client-ca-file"] == trust["client-ca-file"] {
		t.Errorf("the ConfigMap has %v", trust)
	}
}

func TestProxyLogsAndPortForwardReachAProcess(t *testing.T) {
	t.Parallel()
	c := startWithProcesses(t)
	port := c.runBackend("a", "backend")
	c.awaitAnswer(c.get(fmt.Sprintf("%shttps:a:%d/proxy/", pods, port)), "this is a")
	c.awaitAnswer(c.get(services+"https:gate:443/proxy/"), "this is a")
	c.awaitAnswer(c.get(fmt.Sprintf("%sa:%d/proxy/", pods, trap.port)), "does not have port")

	c.awaitAnswer(c.get(pods+"a/log"), "first line\nlast line\n")
	if tail := c.get(pods + "a/log?tailLines=1")(); tail != "last line\n" {
		t.Errorf("the tail is %q", tail)
	}
	following := Must(c.Kube.CoreV1().Pods("default").GetLogs("a", &corev1.PodLogOptions{Follow: true}).Stream(t.Context()))(t)
	Must(io.ReadFull(following, make([]byte, len("first line"))))(t)
	Check(t, following.Close())
	if err := c.Kube.CoreV1().Pods("default").GetLogs("a", &corev1.PodLogOptions{}).SetHeader("Impersonate-User", "stranger").Do(t.Context()).Error(); !apierrors.IsForbidden(err) {
		t.Errorf("a user with no rights to the log got %v", err)
	}

	url := c.Kube.CoreV1().RESTClient().Post().AbsPath(pods, "a/portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.Config)
	Check(t, err)
	for name, forward := range map[string]func(ports []string, ready chan struct{}) (*portforward.PortForwarder, error){
		"SPDY": func(ports []string, ready chan struct{}) (*portforward.PortForwarder, error) {
			return portforward.NewOnAddresses(spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, url), []string{"127.0.0.1"}, ports, t.Context().Done(), ready, nil, nil)
		},
		"WebSocket": func(ports []string, ready chan struct{}) (*portforward.PortForwarder, error) {
			return portforward.NewOnAddresses(Must(portforward.NewSPDYOverWebsocketDialer(url, c.Config))(t), []string{"127.0.0.1"}, ports, t.Context().Done(), ready, nil, nil)
		},
	} {
		ready, failed := make(chan struct{}), make(chan error, 1)
		forwarder := Must(forward([]string{fmt.Sprint(":", port)}, ready))(t)
		go func() { failed <- forwarder.ForwardPorts() }()
		select {
		case <-ready:
		case err := <-failed:
			t.Fatalf("%s: %v", name, err)
		}
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		for range 2 {
			response, err := client.Get(fmt.Sprint("https://127.0.0.1:", Must(forwarder.GetPorts())(t)[0].Local))
			Check(t, err)
			if body := Must(io.ReadAll(response.Body))(t); string(body) != "this is a" {
				t.Errorf("%s: got %q", name, body)
			}
			Check(t, response.Body.Close())
		}
	}
}

func TestPoliciesOnExecDecideFirst(t *testing.T) {
	t.Parallel()
	c := start(t, server.Options{Nodes: 1})
	c.runBackend("a", "web")
	c.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-exec}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CONNECT], resources: [pods/exec]}]}
  validations: [{expression: "false", message: no shells here}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: no-exec}, spec: {policyName: no-exec, validationActions: [Deny]}}`)
	c.stream("a", "exec", "no shells here")
}

func TestAppliedResourcesWaitForTheirWebhook(t *testing.T) {
	t.Parallel()
	c, port := cluster{authority: Must(pki.NewAuthority("test", pki.Decade))(t)}, FreeAddress(t).Port
	pair := Must(c.authority.Serving([]string{"gate.default.svc"}, pki.Decade))(t)
	bundle := filepath.Join(t.TempDir(), "bundle.yaml")
	WriteFile(t, bundle, strings.Join([]string{livetest.CRD, gateService, "{apiVersion: example.com/v1, kind: Kiln, metadata: {name: big}}", fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: gate}
spec:
  selector: {matchLabels: {app: gate}}
  template: {metadata: {labels: {app: gate}}, spec: {containers: [%s]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: %s
  rules: [{apiGroups: [example.com], apiVersions: ["*"], operations: [CREATE], resources: [kilns]}]`, container("the operator", "backend", port, pair), c.clientConfig("gate", "/validate"))}, "\n---\n"))
	s, err := server.Start(t.Context(), server.Options{Nodes: 1, Images: images(t), Apply: []string{bundle}})
	if err == nil {
		Check(t, s.Close())
	}
	if !strings.Contains(fmt.Sprint(err), "refused by the operator") {
		t.Errorf("got %v", err)
	}
}
