package check_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
)

// failer is what *testing.T and *rapid.T share.
type failer interface {
	T
	Context() context.Context
}

func readObjects(t failer, path string) (objects []*unstructured.Unstructured) {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(Must(os.ReadFile(path))(t)), 4096)
	for {
		object := new(unstructured.Unstructured)
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatalf("reading %s: %v", path, err)
		}
		objects = append(objects, object)
	}
}

// oracle is a real server, with testdata/crds.yaml installed.
type oracle struct {
	host   string
	client *http.Client
	groups []*restmapper.APIGroupResources
	mapper meta.RESTMapper
}

func newOracle(t *testing.T, config *rest.Config) *oracle {
	o := &oracle{host: config.Host, client: Must(rest.HTTPClientFor(config))(t)}
	discover := func() {
		o.groups = Must(restmapper.GetAPIGroupResources(discovery.NewDiscoveryClientForConfigOrDie(config)))(t)
		o.mapper = restmapper.NewDiscoveryRESTMapper(o.groups)
	}
	discover()
	for _, crd := range readObjects(t, "testdata/crds.yaml") {
		o.store(t, crd)
	}
	Eventually(t, "the CRD is served", func() error {
		discover()
		versions, _ := o.mapper.RESTMappings(schema.GroupKind{Group: "harbour.example", Kind: "Ferry"})
		return Holds(len(versions) == 2)
	})
	return o
}

// answer is the server's reply.
type answer struct {
	code     int
	body     []byte
	status   metav1.Status
	warnings []string
}

func (a answer) accepted() bool {
	return a.code < 300 || a.status.Reason == metav1.StatusReasonAlreadyExists
}

const (
	strict = "?fieldValidation=Strict&fieldManager=crdkit"
	dry    = strict + "&dryRun=All"
)

func (o *oracle) collection(t failer, object *unstructured.Unstructured) string {
	kind := object.GroupVersionKind()
	mapping := Must(o.mapper.RESTMapping(kind.GroupKind(), kind.Version))(t)
	path := "/apis/" + object.GetAPIVersion()
	if kind.Group == "" {
		path = "/api/v1"
	}
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace := object.GetNamespace()
		if namespace == "" {
			namespace = "default"
		}
		path += "/namespaces/" + namespace
	}
	return path + "/" + mapping.Resource.Resource
}

func (o *oracle) send(t failer, method, path, contentType string, body []byte) answer {
	t.Helper()
	request := Must(http.NewRequestWithContext(t.Context(), method, o.host+path, bytes.NewReader(body)))(t)
	request.Header.Set("Content-Type", contentType)
	response, err := o.client.Do(request)
	if err != nil {
		t.Fatalf("%v", err)
	}
	defer func() { _ = response.Body.Close() }()
	a := answer{code: response.StatusCode, body: Must(io.ReadAll(response.Body))(t)}
	if a.code >= 300 {
		_ = json.Unmarshal(a.body, &a.status)
	}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header.Values("Warning"))
	for _, warning := range warnings {
		a.warnings = append(a.warnings, warning.Text)
	}
	return a
}

func encode(t failer, object *unstructured.Unstructured) []byte {
	return Must(json.Marshal(object.Object))(t)
}

func (o *oracle) create(t failer, object *unstructured.Unstructured, query string) answer {
	return o.send(t, http.MethodPost, o.collection(t, object)+query, "application/json", encode(t, object))
}

func (o *oracle) patch(t failer, object *unstructured.Unstructured, query, contentType string, patch []byte) answer {
	return o.send(t, http.MethodPatch, o.collection(t, object)+"/"+object.GetName()+query, contentType, patch)
}

func (o *oracle) apply(t failer, object *unstructured.Unstructured, query string) answer {
	return o.patch(t, object, query+"&force=true", "application/apply-patch+yaml", encode(t, object))
}

func (o *oracle) dryCreate(t failer, object *unstructured.Unstructured) answer {
	return o.create(t, object, dry)
}

func (o *oracle) dryApply(t failer, object *unstructured.Unstructured) answer {
	return o.apply(t, object, dry)
}

func (o *oracle) store(t failer, object *unstructured.Unstructured) {
	t.Helper()
	if a := o.create(t, object, strict); a.code != http.StatusCreated {
		t.Fatalf("creating %s: %s", object.GetName(), a.body)
	}
}

// judge is crdkit's verdict on one object, with other paths as its company.
func judge(t failer, object *unstructured.Unstructured, options check.Options, company ...string) check.Object {
	t.Helper()
	options.CRDs, options.Stdin = []string{"testdata/crds.yaml"}, bytes.NewReader(encode(t, object))
	report, err := check.Run(t.Context(), append([]string{"-"}, company...), options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return report.Objects[0]
}
