package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

// podTester works with the Pods of the default namespace.
type podTester struct {
	t    *testing.T
	core typedcorev1.CoreV1Interface
	pods typedcorev1.PodInterface
}

func newPodTester(t *testing.T, s *server.Server) podTester {
	core := kubernetes.NewForConfigOrDie(s.Config()).CoreV1()
	return podTester{t, core, core.Pods(metav1.NamespaceDefault)}
}

// create takes further fields of the spec and of its one container.
func (p podTester) create(name, spec, container string) {
	p.t.Helper()
	pod := &corev1.Pod{}
	Check(p.t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {name: %s}, spec: {containers: [{name: app, image: app, %s}], %s}}", name, container, spec), pod))
	Must(p.pods.Create(p.t.Context(), pod, metav1.CreateOptions{}))(p.t)
}

func (p podTester) patch(name, patch string, subresources ...string) {
	p.t.Helper()
	Must(p.pods.Patch(p.t.Context(), name, types.StrategicMergePatchType, Must(yaml.YAMLToJSON([]byte(patch)))(p.t), metav1.PatchOptions{}, subresources...))(p.t)
}

// await waits for a state: "Ready", the Pod's phase or reason, or the reason why its container is waiting.
func (p podTester) await(name, want string) (pod *corev1.Pod) {
	p.t.Helper()
	Eventually(p.t, name+" is "+want, func() error {
		pod = Must(p.pods.Get(p.t.Context(), name, metav1.GetOptions{}))(p.t)
		waiting := podutil.GetExistingContainerStatus(pod.Status.ContainerStatuses, "app").State.Waiting
		if want == "Ready" && podutil.IsPodReady(pod) || want == string(pod.Status.Phase) || want == pod.Status.Reason || waiting != nil && want == waiting.Reason {
			return nil
		}
		return fmt.Errorf("its status is %v", &pod.Status)
	})
	return pod
}

func (p podTester) awaitEvent(name, want string) {
	p.t.Helper()
	Eventually(p.t, name+" has the event "+want, func() error {
		var all []string
		for _, e := range Must(p.core.Events(metav1.NamespaceDefault).List(p.t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + name}))(p.t).Items {
			all = append(all, e.Reason+": "+e.Message)
		}
		if slices.ContainsFunc(all, func(text string) bool { return strings.Contains(text, want) }) {
			return nil
		}
		return fmt.Errorf("it has %q", all)
	})
}

func (p podTester) awaitGone(name string) {
	p.t.Helper()
	Eventually(p.t, name+" is gone", func() error { return gone(p.pods.Get(p.t.Context(), name, metav1.GetOptions{})) })
}

func TestSimulatedPods(t *testing.T) {
	s := servertest.StartWith(t, server.Options{Nodes: 2})

	t.Run("wait for what they refer to", func(t *testing.T) {
		p := newPodTester(t, s)
		const mount = "volumeMounts: [{name: v, mountPath: /v}]"
		p.create("env", "", "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]")
		p.create("volume", "volumes: [{name: v, secret: {secretName: tls}}]", mount)
		p.create("claim", "nodeName: node-1, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", mount)
		p.create("optional", "volumes: [{name: v, configMap: {name: absent, optional: true}}]", mount+", envFrom: [{secretRef: {name: absent, optional: true}}]")
		p.await("optional", "Ready")
		p.awaitEvent("claim", "FailedMount: Unable to attach or mount volumes")
		p.awaitEvent("volume", `FailedMount: MountVolume.SetUp failed for volume "v" : secret "tls" not found`)
		p.await("volume", "ContainerCreating")
		p.awaitEvent("env", `Failed: Error: configmap "settings" not found`)

		settings, configMaps := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}, p.core.ConfigMaps(metav1.NamespaceDefault)
		Must(configMaps.Create(t.Context(), settings, metav1.CreateOptions{}))(t)
		p.awaitEvent("env", "couldn't find key a in ConfigMap default/settings")
		p.await("env", "CreateContainerConfigError")
		settings.Data = map[string]string{"a": "1"}
		Must(configMaps.Update(t.Context(), settings, metav1.UpdateOptions{}))(t)
		Must(p.core.Secrets(metav1.NamespaceDefault).Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "tls"}}, metav1.CreateOptions{}))(t)
		p.await("env", "Ready")
		p.await("volume", "Ready")
	})

	t.Run("crash, recover and end", func(t *testing.T) {
		p := newPodTester(t, s)
		p.create("web", "", "")
		p.await("web", "Ready")
		p.patch("web", "metadata: {annotations: {crdkit-exit-code: '7'}}")
		if c := p.await("web", "CrashLoopBackOff").Status.ContainerStatuses[0]; c.RestartCount == 0 || c.LastTerminationState.Terminated.ExitCode != 7 {
			t.Errorf("the container's status is %v", &c)
		}
		p.patch("web", "metadata: {annotations: {crdkit-exit-code: null}, finalizers: [example.com/hold]}")
		p.await("web", "Ready")
		Check(t, p.pods.Delete(t.Context(), "web", metav1.DeleteOptions{}))
		p.await("web", "Succeeded")
		p.patch("web", "metadata: {finalizers: null}")
		p.awaitGone("web")
	})

	t.Run("keep what others wrote, and resize", func(t *testing.T) {
		p := newPodTester(t, s)
		p.create("sized", "", "resources: {requests: {cpu: 1}}")
		p.await("sized", "Ready")
		p.patch("sized", "status: {reason: Mine, conditions: [{type: example.com/mine, status: 'True'}]}", "status")
		p.patch("sized", "spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}", "resize")
		Eventually(t, "the resize is done", func() error {
			return Holds(p.await("sized", "Ready").Status.ContainerStatuses[0].Resources.Requests.Cpu().Value() == 2)
		})
		status := p.await("sized", "Mine").Status
		if _, mine := podutil.GetPodCondition(&status, "example.com/mine"); mine == nil || status.ObservedGeneration != 2 {
			t.Errorf("the status is %v", &status)
		}
	})

	t.Run("are rejected if they do not fit", func(t *testing.T) {
		p := newPodTester(t, s)
		const spec, port = "nodeName: node-1, hostNetwork: true", "ports: [{containerPort: 80}]"
		p.create("first", spec, port)
		if status := p.await("first", "Ready").Status; status.PodIP == "" || status.PodIP != status.HostIP {
			t.Errorf("the address is %q on the host %q", status.PodIP, status.HostIP)
		}
		p.create("second", spec, port)
		p.await("second", "NodePorts")
		p.create("large", "nodeName: node-1", "resources: {requests: {cpu: 33}}")
		p.await("large", "OutOfcpu")
	})

	t.Run("go with their node, and do not run on a user's", func(t *testing.T) {
		p := newPodTester(t, s)
		Must(p.core.Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-3"}}, metav1.CreateOptions{}))(t)
		p.create("elsewhere", "nodeName: node-3", "")
		p.create("doomed", "nodeName: node-2", "")
		p.await("doomed", "Ready")
		Check(t, p.core.Nodes().Delete(t.Context(), "node-2", metav1.DeleteOptions{}))
		p.awaitGone("doomed")
		Check(t, gone(p.core.Nodes().Get(t.Context(), "node-2", metav1.GetOptions{})))
		if status := p.await("elsewhere", "Pending").Status; status.StartTime != nil {
			t.Errorf("a Pod on the user's node has the status %v", &status)
		}
	})
}

func TestSimulatedPodsResumeAfterARestart(t *testing.T) {
	folder := t.TempDir()
	s := servertest.StartWith(t, server.Options{DataDir: folder, Nodes: 2})
	p := newPodTester(t, s)
	p.create("kept", "nodeName: node-1", "")
	p.create("surplus", "nodeName: node-2", "")
	before := p.await("kept", "Ready")
	p.await("surplus", "Ready")
	Check(t, s.Close())

	p = newPodTester(t, servertest.StartWith(t, server.Options{DataDir: folder, Nodes: 1}))
	p.create("new", "nodeName: node-1", "")
	if address := p.await("new", "Ready").Status.PodIP; address == before.Status.PodIP {
		t.Errorf("two Pods have the address %s", address)
	}
	p.awaitGone("surplus")
	Check(t, gone(p.core.Nodes().Get(t.Context(), "node-2", metav1.GetOptions{})))
	if after := p.await("kept", "Ready"); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the restart changed the status from %v to %v", &before.Status, &after.Status)
	}
}
