package process

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func httpProbe(port int32, path string) *corev1.Probe {
	return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(port), Path: path}}, PeriodSeconds: 1, FailureThreshold: 1, TimeoutSeconds: 30}
}

func replica(name, deployment, template string, port int32) *corev1.Pod {
	pod := newPod(name, fmt.Sprint("http=", port), "wait")
	pod.Labels = map[string]string{"pod-template-hash": template}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: deployment + "-" + template, Controller: new(true)}}
	pod.Spec.RestartPolicy, pod.Spec.Containers[0].ReadinessProbe = corev1.RestartPolicyAlways, httpProbe(port, "/")
	return pod
}

// otherProgramsPort fails the test if it is ever dialed.
func otherProgramsPort(t *testing.T) int32 {
	other := httptest.NewUnstartedServer(nil)
	other.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("another program was dialed") }
	other.Start()
	t.Cleanup(other.Close)
	return int32(other.Listener.Addr().(*net.TCPAddr).Port)
}

func TestReplicasAndRolloutsSharePorts(t *testing.T) {
	f := newFixture(t)
	port, _ := freePort(t)
	refused := func(pod *corev1.Pod, isBusy bool) {
		t.Helper()
		if _, err := f.Start(t.Context(), f.request(pod)); err == nil || errors.Is(err, ErrPortsBusy) != isBusy {
			t.Fatalf("%s gave %v", pod.Name, err)
		}
		if _, ok := f.Port(pod.UID, port); ok {
			t.Errorf("%s has the port", pod.Name)
		}
	}
	old := f.start(t, replica("old", "web", "v1", port))
	awaitState(t, old, ready)
	refused(replica("twin", "web", "v1", port), true)
	refused(replica("stranger", "api", "v1", port), false)
	contains(t, f.warnings.String(), "is taken by container main of Pod shop/old")

	newer := f.start(t, replica("new", "web", "v2", port))
	if state := old.State(); !state.Exited || !state.Displaced {
		t.Errorf("the old process is %+v", state)
	}
	awaitState(t, newer, ready)
	address, _ := f.Port("new", port)
	equal(t, address, loopbackAddress(port))
	refused(replica("old", "web", "v1", port), true)
	refused(replica("twin", "web", "v1", port), true)

	Check(t, newer.child.Kill())
	<-newer.done
	refused(replica("old", "web", "v1", port), true)
	f.Forget("new")
	awaitState(t, f.start(t, replica("old", "web", "v1", port)), ready)
}

func TestAnotherProgramsPortIsNeverDialed(t *testing.T) {
	f := newFixture(t)
	port := otherProgramsPort(t)
	_, err := f.Start(t.Context(), f.request(replica("a", "web", "v1", port)))
	contains(t, fmt.Sprint(err), fmt.Sprintf("port %d is in use by another program", port))

	p := f.start(t, newPod("b", "wait"))
	if _, ok := f.Port("b", port); ok {
		t.Error("a port that the Pod does not declare leads to another program")
	}
	_, output, _ := p.probe(t.Context(), httpProbe(port, "/"))
	contains(t, output, "another program")
}

func TestUndeclaredPortOfAChildIsFound(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says whose a socket is")
	}
	f := newFixture(t)
	port, number := freePort(t)
	f.start(t, newPod("a", "child="+number, "wait"))
	Eventually(t, "the port is the Pod's", func() error { return Holds(f.listenerOn("a", port) == ownProcess) })
}

func TestProbesSucceedLongBeforeTheyAreDue(t *testing.T) {
	f := newFixture(t)
	other := otherProgramsPort(t)
	for name, handler := range map[string]func(int32) corev1.ProbeHandler{
		"http=host": func(port int32) corev1.ProbeHandler {
			return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: "not a host", Port: intstr.FromInt32(port)}}
		},
		"http=redirect": func(port int32) corev1.ProbeHandler {
			return httpProbe(port, "/redirect?to=http://"+loopbackAddress(other)).ProbeHandler
		},
		"http=tcp": func(port int32) corev1.ProbeHandler {
			return corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}}
		},
		"grpc": func(port int32) corev1.ProbeHandler { return corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: port}} },
		"http=exec": func(int32) corev1.ProbeHandler {
			return corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"false"}}}
		},
	} {
		port, number := freePort(t)
		protocol, _, _ := strings.Cut(name, "=")
		pod := newPod(name, protocol+"="+number, "wait")
		probe := &corev1.Probe{ProbeHandler: handler(port), InitialDelaySeconds: 3600, PeriodSeconds: 3600, FailureThreshold: 1}
		pod.Spec.Containers[0].StartupProbe, pod.Spec.Containers[0].ReadinessProbe = probe, probe
		awaitState(t, f.start(t, pod), ready)
	}
	if events := f.events.String(); strings.Contains(events, "Unhealthy") {
		t.Errorf("an early failure was counted: %s", events)
	}
}

func TestFailingProbes(t *testing.T) {
	toggle := func(t *testing.T, port int32) {
		response, err := http.Get("http://" + loopbackAddress(port) + "/toggle")
		Check(t, err)
		Check(t, response.Body.Close())
	}
	t.Run("readiness", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t)
		port, _ := freePort(t)
		p := f.start(t, replica("a", "web", "v1", port))
		for _, want := range []State{ready, {Started: true}, ready} {
			awaitState(t, p, want)
			toggle(t, port)
		}
		contains(t, f.events.String(), "Unhealthy: Readiness probe failed: HTTP probe failed with statuscode: 500")
		Eventually(t, "it has been probed again", func() error {
			p.mu.Lock()
			defer p.mu.Unlock()
			return Holds(p.notReady != "")
		})
		f.Close()
		contains(t, f.warnings.String(), "was not ready when the server stopped: Readiness probe failed")
	})
	for _, kind := range []string{"startup", "liveness"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			port, _ := freePort(t)
			pod := newPod("a", "wait")
			if container := &pod.Spec.Containers[0]; kind == "startup" {
				container.StartupProbe = httpProbe(port, "/")
			} else {
				container.LivenessProbe = httpProbe(port, "/")
			}
			contains(t, strings.ToLower(f.run(t, pod)), kind+" probe failed")
			contains(t, f.events.String(), "Killing: Container main failed "+kind+" probe")
		})
	}
}
