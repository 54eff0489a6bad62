// Package livetest gives tests a real server with one CRD, and short ways to change it.
package livetest

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/controlplane/etcd"
	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/install"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

// The CRD's name and URL.
const (
	Name = "kilns.example.com"
	Path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + Name
)

// CRD stores v1beta1, and serves v1 too.
const CRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kilns.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: kilns, kind: Kiln}
  versions:
  - &version
    name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {heat: {type: integer}, note: {type: string}}}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - {<<: *version, name: v1, storage: false}
`

// Cluster is an administrator's access to the server.
type Cluster struct {
	*live.Cluster
	T *testing.T
}

// Start runs a server until the test ends.
func Start(t *testing.T, options server.Options) Cluster {
	t.Helper()
	c := Cluster{Must(live.Connect(servertest.StartWith(t, options).Config()))(t), t}
	c.Apply(CRD)
	return c
}

// RoundTripFunc makes a function an http.RoundTripper, for tests that intercept requests.
type RoundTripFunc func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f RoundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Etcd runs a member that the test can read, until the test ends.
func Etcd(t *testing.T) (*clientv3.Client, server.Etcd) {
	t.Helper()
	at := url.URL{Scheme: "http", Host: FreeAddress(t).String()}
	member := Must(etcd.Start(t.Context(), etcd.Options{Folder: t.TempDir(), Listen: []url.URL{at}}))(t)
	t.Cleanup(member.Close)
	return member.Client, server.Etcd{URLs: []string{at.String()}}
}

// Apply installs manifests.
func (c Cluster) Apply(format string, args ...any) {
	c.T.Helper()
	objects := Must(install.Read(c.T.Context(), []string{"-"}, strings.NewReader(fmt.Sprintf(format, args...))))(c.T)
	Check(c.T, install.Apply(c.T.Context(), c.Config, objects, install.Options{}))
}

// Patch sends YAML to a URL's path: a list as a JSON patch, and else as a merge patch.
func (c Cluster) Patch(path, patch string) {
	c.T.Helper()
	kind := types.MergePatchType
	if strings.HasPrefix(patch, "[") {
		kind = types.JSONPatchType
	}
	Check(c.T, c.Kube.Discovery().RESTClient().Patch(kind).AbsPath(path).Body(Must(yaml.YAMLToJSON([]byte(patch)))(c.T)).Do(c.T.Context()).Error())
}

// Current reads the CRD.
func (c Cluster) Current() *live.CRD {
	c.T.Helper()
	return Must(c.Find(c.T.Context(), Name))(c.T)[0]
}

// Kilns reaches the objects of a namespace as v1.
func (c Cluster) Kilns(namespace string) dynamic.ResourceInterface {
	c.T.Helper()
	return c.Resource(c.Current(), "v1").Namespace(namespace)
}

// Get reads one object.
func (c Cluster) Get(namespace, name string) *unstructured.Unstructured {
	c.T.Helper()
	return Must(c.Kilns(namespace).Get(c.T.Context(), name, metav1.GetOptions{}))(c.T)
}

// StoreV1 changes the storage version, and waits until the server writes it. No response shows that,
// so the same change adds a selectable field, which the server starts to accept at the same moment.
func (c Cluster) StoreV1() {
	c.T.Helper()
	c.Patch(Path, `[{op: replace, path: /spec/versions/0/storage, value: false}, {op: replace, path: /spec/versions/1/storage, value: true},
  {op: add, path: /spec/versions/0/selectableFields, value: [{jsonPath: .spec.heat}]},
  {op: add, path: /spec/versions/1/selectableFields, value: [{jsonPath: .spec.heat}]}]`)
	Eventually(c.T, "the server uses the changed CRD", func() error {
		_, err := c.Kilns("").List(c.T.Context(), metav1.ListOptions{FieldSelector: "spec.heat=1"})
		return err
	})
}

// Webhook registers a validating webhook for resources.
func (c Cluster) Webhook(resources, clientConfig string) {
	c.T.Helper()
	c.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: %s
  rules: [{apiGroups: [example.com], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s]}]
`, clientConfig, resources)
}

// Refusing serves a webhook that refuses one name, and returns its clientConfig.
func (c Cluster) Refusing(name string) string {
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: review.Request.Name != name}
			_ = json.NewEncoder(w).Encode(review)
		}
	}))
	c.T.Cleanup(hook.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})
	return fmt.Sprintf("{url: %q, caBundle: %s}", hook.URL, base64.StdEncoding.EncodeToString(authority))
}
