package check_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensionsscheme "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
	"github.com/crdkit/crdkit/internal/testkit/stock"
	"github.com/crdkit/crdkit/server/servertest"
)

func TestMain(m *testing.M) {
	stock.Main()
	os.Exit(m.Run())
}

func TestAgreesWithStockServer(t *testing.T) {
	o := newOracle(t, stock.Start(t, "--disable-admission-plugins=ServiceAccount,Priority,RuntimeClass"))
	t.Run("every served kind", o.testEveryKind)
	t.Run("create", o.testCreate)
	t.Run("server-side create", o.testServerSideCreate)
	t.Run("update", o.testUpdate)
	t.Run("policies", o.testPolicies)
}

func TestAgreesWithServe(t *testing.T) {
	o := newOracle(t, servertest.Start(t))
	t.Run("create", o.testCreate)
	t.Run("server-side create", o.testServerSideCreate)
}

// testEveryKind fails when a release serves a kind that check cannot judge.
func (o *oracle) testEveryKind(t *testing.T) {
	tried := 0
	for _, group := range o.groups {
		for _, version := range group.Group.Versions {
			for _, resource := range group.VersionedResources[version.Version] {
				if strings.Contains(resource.Name, "/") {
					continue
				}
				t.Run(resource.Kind+"."+version.Version, func(t *testing.T) {
					for _, metadata := range []map[string]any{{}, {"name": "bare"}, {"name": "Not A Name"}, {"generateName": "bare-"}} {
						object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": version.GroupVersion, "kind": resource.Kind, "metadata": metadata}}
						got := judge(t, object, check.Options{})
						if slices.ContainsFunc(got.Findings, func(f check.Finding) bool { return f.Rule == "not-served" }) {
							t.Fatalf("check does not know %s %s", version.GroupVersion, resource.Kind)
						}
						o.agree(t, o.dryCreate, object, object, got)
						if object.GetName() == "bare" {
							o.agree(t, o.dryApply, object, object, judge(t, object, check.Options{ServerSide: true}))
						}
					}
				})
				tried++
			}
		}
	}
	if tried < 60 {
		t.Errorf("discovery listed only %d kinds", tried)
	}
}

// forEachValidObject runs a property on each object of testdata/valid.yaml.
func forEachValidObject(t *testing.T, prepare func(t *testing.T, validObject *unstructured.Unstructured) func(*rapid.T)) {
	for _, validObject := range readObjects(t, "testdata/valid.yaml") {
		t.Run(validObject.GetKind(), func(t *testing.T) { rapid.Check(t, prepare(t, validObject)) })
	}
}

func (o *oracle) testCreate(t *testing.T) {
	forEachValidObject(t, func(t *testing.T, validObject *unstructured.Unstructured) func(*rapid.T) {
		if a := o.create(t, validObject, dry); !a.accepted() {
			t.Fatalf("the sample is not valid: %s", a.body)
		}
		return func(t *rapid.T) {
			object := withTypos(t, validObject)
			o.agree(t, o.dryCreate, validObject, object, judge(t, object, check.Options{}))
		}
	})
}

func (o *oracle) testServerSideCreate(t *testing.T) {
	forEachValidObject(t, func(_ *testing.T, validObject *unstructured.Unstructured) func(*rapid.T) {
		return func(t *rapid.T) {
			object := withTypos(t, validObject)
			o.agree(t, o.dryApply, validObject, object, judge(t, object, check.Options{ServerSide: true}))
		}
	})
}

func (o *oracle) testUpdate(t *testing.T) {
	forEachValidObject(t, func(t *testing.T, validObject *unstructured.Unstructured) func(*rapid.T) {
		validObject.SetManagedFields(nil)
		if a := o.apply(t, validObject, strict); a.code != http.StatusCreated {
			t.Fatalf("storing the sample: %s", a.body)
		}
		if validObject.GetKind() == "CustomResourceDefinition" {
			o.waitUntilEstablished(t, validObject)
		}
		previous := filepath.Join(t.TempDir(), "previous.json")
		if err := os.WriteFile(previous, encode(t, validObject), 0o600); err != nil {
			t.Fatal(err)
		}
		kubectlApply := func(t failer, object *unstructured.Unstructured) answer {
			return o.kubectlApply(t, validObject, object)
		}
		return func(t *rapid.T) {
			object := withTypos(t, validObject)
			o.agree(t, o.dryApply, validObject, object, judge(t, object, check.Options{Previous: previous, ServerSide: true}))
			o.agree(t, kubectlApply, validObject, object, judge(t, object, check.Options{Previous: previous}))
		}
	})
}

// waitUntilEstablished is for an update of a CRD, whose kind and scope may change until then.
func (o *oracle) waitUntilEstablished(t *testing.T, crd *unstructured.Unstructured) {
	Eventually(t, "the CRD is established", func() error {
		var live apiextensionsv1.CustomResourceDefinition
		Check(t, json.Unmarshal(o.send(t, http.MethodGet, o.collection(t, crd)+"/"+crd.GetName(), "", nil).body, &live))
		return Holds(apihelpers.IsCRDConditionTrue(&live, apiextensionsv1.Established))
	})
}

// kubectlApply sends the patch that client-side apply would.
func (o *oracle) kubectlApply(t failer, previous, object *unstructured.Unstructured) answer {
	live := o.send(t, http.MethodGet, o.collection(t, object)+"/"+object.GetName(), "", nil).body
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil {
		typed, err = extensionsscheme.Scheme.New(object.GroupVersionKind())
	}
	if err != nil {
		patch := Must(jsonmergepatch.CreateThreeWayJSONMergePatch(encode(t, previous), encode(t, object), live))(t)
		return o.patch(t, object, dry, "application/merge-patch+json", patch)
	}
	patch, err := threeWayPatch(encode(t, previous), encode(t, object), live, Must(strategicpatch.NewPatchMetaFromStruct(typed))(t))
	if err != nil {
		return answer{code: http.StatusBadRequest, status: metav1.Status{Message: err.Error()}}
	}
	return o.patch(t, object, dry, "application/strategic-merge-patch+json", patch)
}

func threeWayPatch(previous, wanted, live []byte, strategies strategicpatch.PatchMetaFromStruct) (patch []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %v", "Internal error occurred", cause) // kubectl itself crashes on some values of the wrong type
		}
	}()
	return strategicpatch.CreateThreeWayMergePatch(previous, wanted, live, strategies, true)
}

func (o *oracle) testPolicies(t *testing.T) {
	const policies = "testdata/policies.yaml"
	for _, object := range readObjects(t, policies) {
		o.store(t, object)
	}
	unlabelled := readObjects(t, "testdata/valid.yaml")[1]
	unlabelled.SetNamespace("strict")
	// Until the server has cached the policy's parameters and the Namespace, it refuses for other reasons.
	Eventually(t, "the policy is in force", func() error {
		if a := o.dryCreate(t, unlabelled); !strings.Contains(a.status.Message, "strict wants 1 labels") {
			return fmt.Errorf("got %s", a.body)
		}
		return nil
	})

	t.Run("two denials", func(t *testing.T) {
		validObject := readObjects(t, "testdata/valid.yaml")[0]
		validObject.SetNamespace("strict")
		object := without(validObject, []string{"metadata.labels", "metadata.finalizers"})
		got := judge(t, object, check.Options{Policies: true}, policies)
		if o.agree(t, o.dryCreate, validObject, object, got); len(got.Findings) != 2 {
			t.Errorf("got %+v, want both denials", got.Findings)
		}
	})
	forEachValidObject(t, func(_ *testing.T, validObject *unstructured.Unstructured) func(*rapid.T) {
		validObject.SetNamespace("strict")
		return func(t *rapid.T) {
			object := withTypos(t, validObject)
			o.agree(t, o.dryCreate, validObject, object, judge(t, object, check.Options{Policies: true}, policies))
		}
	})
}
