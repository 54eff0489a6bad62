package dryrun_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"

	"github.com/crdkit/crdkit/internal/release"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/stock"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

func TestForksHaveTheirOwnDefinitions(t *testing.T) {
	root := newServer(t)
	own, other := root.Fork(), root.Fork()
	own.Define(prepare(t, root, kilnCRD("{type: integer}"), false))
	if _, err := other.Resource(t.Context(), "example.com/v1", "Kiln"); !errors.As(err, new(*dryrun.UndefinedError)) {
		t.Fatalf("got %v from a sibling, want an UndefinedError", err)
	}
	root.Define(prepare(t, root, kilnCRD("{type: string}"), false))
	nested := own.Fork()
	// The server refuses both, so each fork falls back on what it had before.
	for _, refused := range []string{kilnCRD("{type: nonsense}"), strings.Replace(kilnCRD("{type: boolean}"), "scope:", "scop:", 1)} {
		definition := prepare(t, root, refused, false)
		nested.Define(definition)
		other.Define(definition)
	}
	for server, valid := range map[*dryrun.Server]string{root: "text", other: "text", own: "1", nested: "1"} {
		wantCauses(t, create(t, server, kiln(valid)).Causes)
		wantCauses(t, create(t, server, kiln("true")).Causes, "wrong-type spec")
	}
}

func TestADefinitionIsReadOnceForAllForks(t *testing.T) {
	root, content := newServer(t), parse(t, kilnCRD("{type: string}"))
	var reads atomic.Int32
	definition := root.Prepare(dryrun.CRD{Kind: kilnKind, Content: func() (map[string]any, error) {
		reads.Add(1)
		return content, nil
	}})
	if root.Define(definition); reads.Load() != 0 {
		t.Fatal("the CRD was read before its kind was used")
	}
	var forks sync.WaitGroup
	for range 50 {
		forks.Go(func() {
			fork := root.Fork()
			fork.Define(definition)
			root.Define(definition)
			if _, err := fork.Resource(t.Context(), "example.com/v1", "Kiln"); err != nil {
				t.Error(err)
			}
		})
	}
	if forks.Wait(); reads.Load() != 1 {
		t.Errorf("the CRD was read %d times", reads.Load())
	}
	if allocations := testing.AllocsPerRun(10, func() { root = root.Fork() }); allocations > 1 {
		t.Errorf("a fork takes %v allocations", allocations)
	}
}

func TestNamespacesCountPerFork(t *testing.T) {
	claim := manifest("resource.k8s.io/v1", "ResourceClaim", "spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, adminAccess: true}}]}}")
	pod := manifest("v1", "Pod", "spec: {hostPID: true, containers: [{name: a, image: a}]}")
	const text = `{apiVersion: v1, kind: Namespace, metadata: {name: default, resourceVersion: "3",
  labels: {resource.kubernetes.io/admin-access: "true", pod-security.kubernetes.io/enforce: baseline}}}`
	namespace := parse(t, text)
	source := func(kind schema.GroupKind) ([]map[string]any, error) {
		return map[string][]map[string]any{"Namespace": {namespace}}[kind.Kind], nil
	}
	root := newServer(t)
	added, enforced := root.Fork(), root.Fork()
	Check(t, added.AddNamespaces(t.Context(), source))
	Check(t, enforced.Enforce(t.Context(), source, ""))
	if !reflect.DeepEqual(namespace, parse(t, text)) {
		t.Errorf("the source's map became %v", namespace)
	}
	wantCauses(t, create(t, root, claim).Causes, "forbidden spec.devices.requests[0].adminAccess")
	wantCauses(t, create(t, added.Fork(), claim).Causes)
	wantCauses(t, create(t, enforced, claim).Causes)
	wantCauses(t, create(t, root, pod).Causes)
	wantCauses(t, create(t, added, pod).Causes)
	wantCauses(t, create(t, enforced.Fork(), pod).Causes, "refused ")
}

// policy returns a policy on ServiceAccounts and its binding. Its parameter is the ConfigMap "a".
func policy(name, operation, action, validation string) []string {
	head := "{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: " + name + "}, "
	return []string{
		head + `kind: ValidatingAdmissionPolicy, spec: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{` + validation + `}],
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [` + operation + `], resources: [serviceaccounts]}]}}}`,
		head + "kind: ValidatingAdmissionPolicyBinding, spec: {policyName: " + name + ", validationActions: [" + action + "], paramRef: {name: a, parameterNotFoundAction: Deny}}}",
		manifest("v1", "ConfigMap", "data: {banned: a}"),
	}
}

var serviceAccount = manifest("v1", "ServiceAccount", "secrets: []")

func TestPoliciesShareTheirParametersAndStayInTheirFork(t *testing.T) {
	var manifests []string
	for i := range 3 {
		manifests = append(manifests, policy(fmt.Sprint("p", i), "CREATE", "Deny", "expression: object.metadata.name != params.data.banned")...)
	}
	root, reads := newServer(t), map[string]int{}
	fork := root.Fork()
	Check(t, fork.Enforce(t.Context(), func(kind schema.GroupKind) ([]map[string]any, error) {
		reads[kind.Kind]++
		return sourceOf(t, manifests...)(kind)
	}, ""))
	if reads["ConfigMap"] != 1 {
		t.Errorf("the parameters were read %d times", reads["ConfigMap"])
	}
	// This cluster has an equal policy, and another parameter.
	other, own := root.Fork(), append(manifests[:2:2], manifest("v1", "ConfigMap", "data: {banned: b}"))
	Check(t, other.Enforce(t.Context(), sourceOf(t, own...), ""))
	wantCauses(t, create(t, root, serviceAccount).Causes)
	wantCauses(t, create(t, fork, serviceAccount).Causes, "policy ", "policy ", "policy ")
	wantCauses(t, create(t, other, serviceAccount).Causes)
}

func TestAgreesWithStockServer(t *testing.T) {
	config := stock.Start(t, "--runtime-config=autoscaling/v1=false,resource.k8s.io/v1beta2=true", "--disable-admission-plugins=ServiceAccount")
	s := Must(dryrun.New(release.Settings{RuntimeConfig: map[string]string{"autoscaling/v1": "false", "resource.k8s.io/v1beta2": "true"}}))(t)
	client := discovery.NewDiscoveryClientForConfigOrDie(config)

	t.Run("API versions", func(t *testing.T) {
		got := sets.New(Must(s.APIVersions(t.Context()))(t)...)
		_, lists, err := client.ServerGroupsAndResources()
		Check(t, err)
		want := sets.New[string]()
		for _, list := range lists {
			for _, resource := range list.APIResources {
				want.Insert(list.GroupVersion, list.GroupVersion+"/"+resource.Kind)
			}
		}
		if !got.Equal(want) {
			t.Errorf("missing %q, extra %q", sets.List(want.Difference(got)), sets.List(got.Difference(want)))
		}
	})

	// What a default PriorityClass could make valid is a warning. The stock server has none.
	for _, c := range []struct {
		fields           string
		causes, warnings []string
	}{
		{fields: "priority: 0, preemptionPolicy: PreemptLowerPriority"},
		{fields: "priorityClassName: system-node-critical, priority: 2000001000"},
		{fields: "priorityClassName: system-node-critical, priority: 5", causes: []string{"forbidden spec.priority"}},
		{fields: "priorityClassName: system-cluster-critical, preemptionPolicy: Never", causes: []string{"forbidden spec.preemptionPolicy"}},
		{fields: "priorityClassName: system-critical", causes: []string{"not-found spec.priorityClassName"}},
		{fields: "priority: 1000000001", causes: []string{"forbidden spec.priority"}},
		{fields: "overhead: {cpu: 1}", causes: []string{"forbidden spec.overhead"}},
		{fields: "priority: 5", warnings: []string{"cluster-dependent spec.priority"}},
		{fields: "preemptionPolicy: Never", warnings: []string{"cluster-dependent spec.preemptionPolicy"}},
	} {
		t.Run(c.fields, func(t *testing.T) {
			pod := manifest("v1", "Pod", "spec: {containers: [{name: a, image: a}], "+c.fields+"}")
			answer := create(t, s, pod)
			wantCauses(t, answer.Causes, c.causes...)
			wantCauses(t, answer.Warnings, c.warnings...)
			got := ""
			for _, cause := range append(answer.Causes, answer.Warnings...) {
				got = cause.Message
			}
			Eventually(t, "the server gives the same answer", func() error {
				want := ""
				if err := client.RESTClient().Post().AbsPath("/api/v1/namespaces/default/pods").Param("dryRun", "All").
					SetHeader("Content-Type", "application/yaml").Body([]byte("---\n" + pod)).Do(t.Context()).Error(); err != nil {
					want = err.Error()
				}
				if got != want {
					return fmt.Errorf("got %q, want %q", got, want)
				}
				return nil
			})
		})
	}
}

func TestPodAdmissionDoesNotGuessTheClusterClasses(t *testing.T) {
	s := newServer(t)
	pod := func(fields string) string {
		return manifest("v1", "Pod", "spec: {containers: [{name: a, image: a}], "+fields+"}")
	}
	answer := create(t, s, pod("priorityClassName: high, priority: 5, runtimeClassName: vm, overhead: {cpu: 1}"))
	wantCauses(t, append(answer.Causes, answer.Warnings...))
	with, without := pod("priorityClassName: high, priority: 5"), pod("priorityClassName: high")
	wantCauses(t, judge(t, s, with, without, dryrun.Request{}).Causes)
	wantCauses(t, judge(t, s, without, with, dryrun.Request{}).Causes)
	mirror := strings.Replace(pod("nodeName: a, serviceAccountName: a"), "{name: a}", "{name: a, annotations: {kubernetes.io/config.mirror: x}}", 1)
	wantCauses(t, create(t, s, mirror).Causes, "refused ")
}
