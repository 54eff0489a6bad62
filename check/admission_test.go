package check_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/stock"
)

const admissionObjects = "testdata/admission.yaml"

func inDock(t T, apiVersion, kind, annotations, fields string) *unstructured.Unstructured {
	object := new(unstructured.Unstructured)
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a, namespace: dock, annotations: {%s}}, %s}", apiVersion, kind, annotations, fields)
	Check(t, yaml.Unmarshal([]byte(text), &object.Object))
	return object
}

// podParts are the choices for each part of a Pod. The server accepts the first of each.
var podParts = [][]string{
	{"", "team: hold", "team: not a label", "sidecar: b, image: b", "sidecar: a, image: b", "sidecar: b"},
	{"", "limits: {memory: 1Gi}", "limits: {memory: 2Gi}", "requests: {memory: 512Mi}"},
	{"", "priorityClassName: patient,", "priority: 10,", "priority: 0,", "priorityClassName: patient, preemptionPolicy: PreemptLowerPriority,", "priorityClassName: system-node-critical,"},
	{"", "runtimeClassName: vm,", "runtimeClassName: vm, overhead: {cpu: 1},", "runtimeClassName: vm, nodeSelector: {runtime: bare, zone: a},", "overhead: {cpu: 1},"},
	{"", "hostPID: true,", "initContainers: [{name: first, image: a, resources: {limits: {memory: 1100Mi}}}],"},
}

func podOf(t T, parts []string) *unstructured.Unstructured {
	return inDock(t, "v1", "Pod", parts[0], "spec: {"+strings.Join(parts[2:], " ")+" containers: [{name: a, image: a, resources: {"+parts[1]+"}}]}")
}

func TestAdmissionAgreesWithStockServer(t *testing.T) {
	o := newOracle(t, stock.Start(t, "--disable-admission-plugins=ServiceAccount"))
	ferry := readObjects(t, "testdata/valid.yaml")[1]
	ferry.SetNamespace("dock")
	plain := make([]string, len(podParts))
	for _, object := range readObjects(t, admissionObjects) {
		o.store(t, object)
	}
	for _, object := range []*unstructured.Unstructured{ferry, podOf(t, plain)} {
		Eventually(t, "the policies are in force", func() error {
			a := o.dryCreate(t, object)
			if !strings.Contains(strings.Join(a.warnings, "\n"), "deck deck-early") {
				return fmt.Errorf("got %s %q", a.body, a.warnings)
			}
			return Holds(!o.dryCreate(t, podOf(t, append([]string{"sidecar: b"}, plain[1:]...))).accepted())
		})
	}
	// The classes have a cache of their own, which gets this one last.
	patient := podOf(t, []string{"", "", "priorityClassName: patient,", "", ""})
	Eventually(t, "the PriorityClasses are known", func() error { return Holds(o.dryCreate(t, patient).accepted()) })
	ours := func(t failer, object *unstructured.Unstructured, options check.Options) check.Object {
		options.Policies = true
		got := judge(t, object, options, admissionObjects)
		if got.Status == check.Invalid { // the server stops before the policy that warns
			got.Findings = slices.DeleteFunc(got.Findings, func(f check.Finding) bool { return f.Severity != check.Error })
		}
		return got
	}

	t.Run("one mistake at most", func(t *testing.T) {
		claim := func(size string) *unstructured.Unstructured {
			return inDock(t, "v1", "PersistentVolumeClaim", "", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}")
		}
		secondDefault := inDock(t, "scheduling.k8s.io/v1", "PriorityClass", "", "value: 1, globalDefault: true")
		objects := []*unstructured.Unstructured{ferry, claim("5Gi"), claim("6Gi"), secondDefault, inDock(t, "v1", "ConfigMap", "team: hold", "data: {}")}
		for i, choices := range podParts {
			for _, choice := range choices {
				if parts := slices.Clone(plain); choice != "limits: {memory: 2Gi}" && choice != "team: not a label" { // each of these has two errors
					parts[i] = choice
					objects = append(objects, podOf(t, parts))
				}
			}
		}
		for _, object := range objects {
			for serverSide, send := range map[bool]request{false: o.dryCreate, true: o.dryApply} {
				got := ours(t, object, check.Options{ServerSide: serverSide})
				if object == secondDefault { // here it comes last, as it did on the server
					got = judgeLast(t, object)
				}
				o.agree(t, send, object, object, got)
			}
		}
	})

	// The server stops at the first plugin that refuses, so only its errors are looked for.
	t.Run("any mix", func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			var parts []string
			for _, choices := range podParts {
				parts = append(parts, rapid.SampledFrom(choices).Draw(t, "part"))
			}
			pod := podOf(t, parts)
			got, want := ours(t, pod, check.Options{}), o.dryCreate(t, pod)
			if want.accepted() {
				o.agree(t, o.dryCreate, pod, pod, got)
				return
			}
			if !slices.ContainsFunc(got.Findings, func(f check.Finding) bool {
				_, reason, _ := strings.Cut(f.Message, "is forbidden: ")
				return want.gives(f) || reason != "" && strings.Contains(want.status.Message, reason) || f.Rule == "policy" && want.stage() == admission
			}) {
				t.Fatalf("the server says %q, and crdkit %+v", want.status.Message, got.Findings)
			}
		})
	})

	t.Run("update", func(t *testing.T) {
		pod := podOf(t, []string{"", "", "priorityClassName: patient,", "runtimeClassName: vm,", ""})
		if a := o.apply(t, pod, strict); a.code != http.StatusCreated {
			t.Fatalf("storing the Pod: %s", a.body)
		}
		previous := filepath.Join(t.TempDir(), "previous.json")
		WriteFile(t, previous, string(encode(t, pod)))
		changed := pod.DeepCopy()
		changed.SetAnnotations(map[string]string{"team": "hold"})
		o.agree(t, o.dryApply, pod, changed, ours(t, changed, check.Options{Previous: previous, ServerSide: true}))
		kubectlApply := func(t failer, object *unstructured.Unstructured) answer { return o.kubectlApply(t, pod, object) }
		o.agree(t, kubectlApply, pod, changed, ours(t, changed, check.Options{Previous: previous}))
	})
}

// judgeLast is the verdict on an object that follows admissionObjects in the input.
func judgeLast(t *testing.T, object *unstructured.Unstructured) check.Object {
	options := check.Options{Policies: true, Stdin: strings.NewReader(string(encode(t, object)))}
	objects := Must(check.Run(t.Context(), []string{admissionObjects, "-"}, options))(t).Objects
	return objects[len(objects)-1]
}
