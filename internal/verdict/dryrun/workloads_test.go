package dryrun_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

// workload has fields in its spec, and in that of its Pods.
func workload(kind, name, fields, podFields string) string {
	if !strings.Contains(podFields, "containers:") {
		podFields += " containers: [{name: a, image: a}],"
	}
	apiVersion, selector := "apps/v1", "selector: {matchLabels: {app: a}},"
	switch kind {
	case "ReplicationController":
		apiVersion, selector = "v1", ""
	case "Job", "CronJob":
		apiVersion, selector, podFields = "batch/v1", "", podFields+" restartPolicy: Never"
	}
	spec := fmt.Sprintf("{%s %s template: {metadata: {labels: {app: a}}, spec: {%s}}}", fields, selector, podFields)
	if kind == "CronJob" {
		spec = "{schedule: '@daily', jobTemplate: {spec: " + spec + "}}"
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: %s}", apiVersion, kind, name, spec)
}

func podsOf(t *testing.T, s *dryrun.Server, text string) []dryrun.Cause {
	t.Helper()
	answer := judge(t, s, "", text, dryrun.Request{Pods: true})
	wantCauses(t, answer.Causes)
	return answer.Pods
}

func enforcing(t *testing.T, manifests ...string) *dryrun.Server {
	s := newServer(t).Fork()
	Check(t, s.Enforce(t.Context(), sourceOf(t, manifests...), ""))
	return s
}

const spacedImage = "containers: [{name: a, image: 'a '}],"

func TestEachKindOfWorkloadHasItsPodsJudged(t *testing.T) {
	s := newServer(t)
	for _, kind := range []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob"} {
		want := "pods-refused spec.template.spec.containers[0].image"
		if kind == "CronJob" {
			want = "pods-refused spec.jobTemplate.spec.template.spec.containers[0].image"
		}
		good, bad := workload(kind, "a", "", ""), workload(kind, "a", "", spacedImage)
		wantCauses(t, podsOf(t, s, good))
		wantCauses(t, podsOf(t, s, bad), want)
		for _, serverSide := range []bool{false, true} {
			request := dryrun.Request{Pods: true, ServerSide: serverSide}
			wantCauses(t, judge(t, s, "", bad, request).Pods, want)
			wantCauses(t, judge(t, s, bad, bad, request).Pods, want)
			wantCauses(t, judge(t, s, good, good, request).Pods)
		}
		wantCauses(t, create(t, s, bad).Pods)
		wantCauses(t, judge(t, s, "", workload(kind, "a", "", spacedImage+" dnsPolicy: Odd,"), dryrun.Request{Pods: true}).Pods)
	}
}

func TestGeneratedNamesAreJudged(t *testing.T) {
	s, letters := newServer(t), func(n int) string { return strings.Repeat("a", n) }
	const indexed = "completionMode: Indexed, completions: %d,"
	for text, refused := range map[string]bool{
		workload("StatefulSet", letters(52), "", ""):                   false,
		workload("StatefulSet", letters(53), "", ""):                   true,
		workload("StatefulSet", letters(63), "", ""):                   true,
		workload("Deployment", letters(253), "", ""):                   false,
		workload("Job", letters(63), "", ""):                           false,
		workload("CronJob", letters(52), "", ""):                       false,
		workload("CronJob", letters(52), fmt.Sprintf(indexed, 10), ""): false,
		workload("CronJob", letters(52), fmt.Sprintf(indexed, 11), ""): true,
	} {
		if refused {
			wantCauses(t, podsOf(t, s, text), "pods-refused metadata.name")
		} else {
			wantCauses(t, podsOf(t, s, text))
		}
	}
}

func TestClaimsAreJudged(t *testing.T) {
	s := enforcing(t, manifest("v1", "LimitRange", "spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}}]}"))
	set := func(name, size string) string {
		return workload("StatefulSet", "a",
			"volumeClaimTemplates: [{metadata: {name: "+name+"}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}}],", "")
	}
	wantCauses(t, podsOf(t, s, set("data", "1Gi")))
	wantCauses(t, podsOf(t, s, set("data", "2Gi")), "pods-refused spec.volumeClaimTemplates[0].spec.resources")
	wantCauses(t, podsOf(t, s, set("data, labels: {tier: not a label}", "1Gi")), "pods-refused spec.volumeClaimTemplates[0].metadata.labels")
	// The claim's volume comes first in the Pod, and moves the template's own.
	clash := strings.NewReplacer("image: a}],", "image: a}], volumes: [{name: own, persistentVolumeClaim: {claimName: a-0-scratch}}, "+
		"{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}],")
	wantCauses(t, podsOf(t, s, clash.Replace(set("data", "1Gi"))), "pods-refused spec.template.spec.volumes[0].persistentVolumeClaim.claimName")
}

func TestLimitsAreReportedAtTheirContainerInOneOrder(t *testing.T) {
	s := enforcing(t, manifest("v1", "LimitRange", "spec: {limits: [{type: Container, max: {memory: 1Gi, cpu: 1}}]}"))
	text := workload("Deployment", "a", "", "containers: [{name: a, image: a}, {name: b, image: a, resources: {limits: {memory: 2Gi, cpu: 2}}}],")
	const want = `its Pods would be refused: pods "a-xxxxxxxxxx-xxxxx" is forbidden: [maximum cpu usage per Container is 1, but limit is 2, maximum memory usage per Container is 1Gi, but limit is 2Gi]`
	for range 20 {
		causes := podsOf(t, s, text)
		if wantCauses(t, causes, "pods-refused spec.template.spec.containers[1].resources"); causes[0].Message != want {
			t.Fatalf("got %q", causes[0].Message)
		}
	}
}

func TestPodSecurityIsNotRepeated(t *testing.T) {
	namespace := func(labels string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline, " + labels + "}}}"
	}
	text := workload("Deployment", "a", "", "hostPID: true,")
	answer := judge(t, enforcing(t, namespace("")), "", text, dryrun.Request{Pods: true})
	wantCauses(t, append(answer.Warnings, answer.Pods...), "server-warning ")
	answer = judge(t, enforcing(t, namespace("pod-security.kubernetes.io/warn: privileged")), "", text, dryrun.Request{Pods: true})
	wantCauses(t, append(answer.Warnings, answer.Pods...), "pods-refused spec.template")
	if message := answer.Pods[0].Message; !strings.Contains(message, `pods "a-xxxxxxxxxx-xxxxx" is forbidden`) {
		t.Errorf("validating admission did not get the generated name: %s", message)
	}
}

func TestAClassThatIsNotInTheInputMayExist(t *testing.T) {
	s := enforcing(t, manifest("scheduling.k8s.io/v1", "PriorityClass", "value: 1, globalDefault: true"), manifest("node.k8s.io/v1", "RuntimeClass", "handler: a"))
	fields := func(class string) string {
		return "priorityClassName: " + class + ", priority: 5, runtimeClassName: " + class + ", overhead: {cpu: 1},"
	}
	wantCauses(t, podsOf(t, s, workload("Deployment", "a", "", fields("other"))))
	wantCauses(t, podsOf(t, s, workload("Deployment", "a", "", fields("a"))), "pods-refused spec.template.spec.priority", "pods-refused spec.template.spec.overhead")
}

func mutation(name, fields, labels string) []string {
	head := "{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: " + name + "}, "
	return []string{
		head + `kind: MutatingAdmissionPolicy, spec: {reinvocationPolicy: Never, paramKind: {apiVersion: v1, kind: ConfigMap},
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: ` + labels + `}}"}}]}}`,
		head + "kind: MutatingAdmissionPolicyBinding, spec: {policyName: " + name + ", " + fields + "}}",
	}
}

func TestMutationsRunByNameAsTheControllerAndStartNoGoroutine(t *testing.T) {
	var manifests []string
	for _, name := range []string{"c", "a", "b"} {
		manifests = append(manifests, "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}")
	}
	const trail = "object.metadata.?labels.?trail.orValue('')"
	manifests = append(manifests, mutation("second", "", "{'trail': "+trail+" + ' ' + request.userInfo.username}")...)
	manifests = append(manifests, mutation("first", "paramRef: {selector: {}, parameterNotFoundAction: Deny}", "{'trail': "+trail+" + params.metadata.name}")...)
	root := newServer(t)
	var before int
	for i := range 20 {
		s := root.Fork()
		Check(t, s.Enforce(t.Context(), sourceOf(t, manifests...), ""))
		causes := podsOf(t, s, workload("Job", "a", "", ""))
		wantCauses(t, causes, "pods-refused spec.template.metadata.labels")
		if !strings.Contains(causes[0].Message, `"abc system:serviceaccount:kube-system:job-controller"`) || !causes[0].AfterPolicy {
			t.Fatalf("got %+v", causes)
		}
		if i == 0 {
			before = runtime.NumGoroutine()
		}
	}
	if after := runtime.NumGoroutine(); after >= before+19 {
		t.Errorf("each cluster left a goroutine: %d grew to %d", before, after)
	}
}
