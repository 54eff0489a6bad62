package nodes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/process"
	. "github.com/crdkit/crdkit/internal/testkit"
)

// scene runs one Pod's lifecycle on a fake clock, and implements host. The image "local" counts as a local process.
type scene struct {
	podState
	pod        *corev1.Pod
	start, now time.Time
	// history has each new status, with its time.
	history, events []string

	volumeErr, envErr, startErr error
	processes                   map[string]process.State
	stopped                     []string
}

func newScene(t T, annotations, spec string) *scene {
	s := &scene{pod: &corev1.Pod{}, start: time.Unix(1e9, 0), processes: map[string]process.State{}}
	Check(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {name: p, generation: 1, annotations: {%s}}, spec: {%s}}", annotations, spec), s.pod))
	s.now = s.start
	return s
}

func (s *scene) admit(*corev1.Pod) *rejection                  { return nil }
func (s *scene) checkVolumes(*corev1.Pod) error                { return s.volumeErr }
func (s *scene) allocateAddress(*corev1.Pod) (string, error)   { return podAddress(1, 1), nil }
func (s *scene) checkEnv(*corev1.Pod, *corev1.Container) error { return s.envErr }
func (s *scene) isProcess(image string) bool                   { return image == "local" }
func (s *scene) dropProcess(name string)                       { delete(s.processes, name) }
func (s *scene) stopProcess(name string, grace time.Duration) {
	s.stopped = append(s.stopped, fmt.Sprint(name, " ", grace))
}

func (s *scene) startProcess(_ *corev1.Pod, c container) error {
	if s.startErr == nil {
		s.processes[c.Name] = process.State{}
	}
	return s.startErr
}

func (s *scene) processState(name string) (process.State, bool) {
	state, ok := s.processes[name]
	return state, ok
}

// run moves the clock on by length, and advances the Pod each time that it asks to be woken.
func (s *scene) run(length time.Duration) {
	for end := s.now.Add(length); ; {
		result := s.advance(s.pod, nodeAddress(1), s, s.now)
		s.pod.Status = mergeStatus(&s.pod.Status, &s.status)
		for _, e := range result.events {
			s.events = append(s.events, e.reason+": "+e.message)
		}
		if line := s.summary(); len(s.history) == 0 || !strings.HasSuffix(s.history[len(s.history)-1], "s "+line) {
			s.history = append(s.history, fmt.Sprint(s.now.Sub(s.start), " ", line))
		}
		if result.wakeAt.IsZero() || result.wakeAt.After(end) {
			s.now = end
			return
		}
		s.now = result.wakeAt
	}
}

func (s *scene) summary() string {
	words := []string{string(s.status.Phase)}
	if podutil.IsPodReady(s.pod) {
		words[0] = "Ready"
	}
	for _, c := range slices.Concat(s.status.InitContainerStatuses, s.status.ContainerStatuses, s.status.EphemeralContainerStatuses) {
		state := "running"
		if c.State.Waiting != nil {
			state = c.State.Waiting.Reason
		} else if c.State.Terminated != nil {
			state = fmt.Sprint(c.State.Terminated.ExitCode)
		}
		words = append(words, c.Name+"="+state+strings.Repeat("+", int(c.RestartCount)))
	}
	return strings.Join(append(words, strings.Fields(s.status.Reason)...), " ")
}

func (s *scene) delete(graceSeconds int64) {
	s.pod.DeletionTimestamp, s.pod.DeletionGracePeriodSeconds = &metav1.Time{Time: s.now}, &graceSeconds
}

func (s *scene) wantHistory(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(s.history, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func (s *scene) wantEventOnce(t *testing.T, want string) {
	t.Helper()
	if all := strings.Join(s.events, "\n"); strings.Count(all, want) != 1 {
		t.Errorf("want one event %q, got:\n%s", want, all)
	}
}

func TestLifecycle(t *testing.T) {
	const server, task = "containers: [{name: a}]", "restartPolicy: Never, containers: [{name: a, command: [migrate]}]"
	const crashes = "0s Running a=running; 0s Running a=1; 0s Running a=running+; 0s Running a=1+; 0s Running a=CrashLoopBackOff+; " +
		"1s Running a=running++; 1s Running a=1++; 1s Running a=CrashLoopBackOff++"
	for name, test := range map[string]struct {
		annotations, spec, want string
		length                  time.Duration
	}{
		"server":     {spec: server, want: "0s Ready a=running"},
		"task":       {spec: task, want: "0s Running a=running; 0s Succeeded a=0"},
		"entrypoint": {spec: "restartPolicy: OnFailure, " + server, want: "0s Ready a=running; 5s Succeeded a=0"},
		"plain command": {
			spec: "restartPolicy: Never, containers: [{name: a, command: [sh, -c], args: ['sleep 30; exit 2']}]",
			want: "0s Ready a=running; 30s Failed a=2",
		},
		"init containers": {
			annotations: "crdkit-run-for: j=3s", spec: "initContainers: [{name: i}, {name: j}], " + server,
			want: "0s Pending i=running j=PodInitializing a=PodInitializing; 0s Pending i=0 j=running a=PodInitializing; 3s Ready i=0 j=0 a=running",
		},
		"init container fails": {
			annotations: "crdkit-exit-code: i=4", spec: "initContainers: [{name: i}], " + task,
			want: "0s Pending i=running a=PodInitializing; 0s Failed i=4 a=PodInitializing",
		},
		"sidecar": {
			annotations: "crdkit-run-for: 2s", spec: "initContainers: [{name: s, restartPolicy: Always}], " + task,
			want: "0s Ready s=running a=running; 2s Succeeded s=0 a=0",
		},
		"one of two fails": {
			annotations: "crdkit-exit-code: 'b=9, 0', crdkit-run-for: a=1m", spec: "restartPolicy: Never, containers: [{name: a}, {name: b}]",
			want: "0s Running a=running b=running; 0s Running a=running b=9; 1m0s Failed a=0 b=9",
		},
		"crash loop":      {annotations: "crdkit-exit-code: '1'", spec: server, length: 2 * time.Second, want: crashes},
		"failing command": {spec: "restartPolicy: OnFailure, containers: [{name: a, command: ['false']}]", length: 2 * time.Second, want: crashes},
		"unready":         {annotations: "crdkit-ready: 'false'", spec: server, want: "0s Running a=running"},
		"deadline": {
			annotations: "crdkit-run-for: forever", spec: "activeDeadlineSeconds: 9, " + task,
			want: "0s Ready a=running; 9s Failed a=143 DeadlineExceeded",
		},
		"ephemeral container": {spec: "ephemeralContainers: [{name: e}], " + server, want: "0s Ready a=running e=running"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, test.annotations, test.spec)
			s.run(cmp.Or(test.length, time.Hour))
			s.wantHistory(t, test.want)
		})
	}
}

func TestChangesToARunningPod(t *testing.T) {
	s := newScene(t, "", "containers: [{name: a, image: v1}], readinessGates: [{conditionType: gate}]")
	s.run(time.Second)
	s.pod.Status.Conditions = append(s.pod.Status.Conditions, corev1.PodCondition{Type: "gate", Status: corev1.ConditionTrue})
	s.run(time.Second)
	s.pod.Spec.Containers[0].Image, s.pod.Generation = "v2", 2
	s.run(time.Second)
	s.pod.Annotations[ExitCodeAnnotation] = "3"
	s.run(0)
	delete(s.pod.Annotations, ExitCodeAnnotation)
	s.run(2 * time.Second)
	if c := s.status.ContainerStatuses[0]; c.Image != "v2" || s.status.ObservedGeneration != 2 || c.LastTerminationState.Terminated.ExitCode != 3 {
		t.Errorf("the status is %+v", s.status)
	}
	s.delete(30)
	s.run(time.Minute)
	s.wantHistory(t, "0s Running a=running; 1s Ready a=running; 2.5s Running a=0; 2.5s Ready a=running+; "+
		"3s Running a=3+; 3s Running a=CrashLoopBackOff+; 4s Ready a=running++; 5.5s Succeeded a=0++")
}

func TestBadAnnotations(t *testing.T) {
	for annotation, want := range map[string]string{
		"crdkit-exit-code: '256'":  `crdkit-exit-code is ignored: "256" is not an exit code`,
		"crdkit-exit-code: ''":     `crdkit-exit-code is ignored: "" is not an exit code`,
		"crdkit-run-for: '5'":      `crdkit-run-for is ignored: "5" is not a duration`,
		"crdkit-run-for: -1s":      `crdkit-run-for is ignored: "-1s" is not a duration`,
		"crdkit-ready: never":      `crdkit-ready is ignored: "never" is not "true" or "false"`,
		"crdkit-ready: 'b=false' ": `crdkit-ready is ignored: the Pod has no container "b"`,
	} {
		s := newScene(t, annotation, "containers: [{name: a}]")
		s.run(time.Second)
		s.run(time.Second)
		s.wantHistory(t, "0s Ready a=running")
		s.wantEventOnce(t, "InvalidAnnotation: annotation "+want)
	}
}

func TestMissingObjects(t *testing.T) {
	s := newScene(t, "", "containers: [{name: a}]")
	s.volumeErr, s.envErr = errors.New("no volume"), errors.New("no key")
	s.run(time.Minute)
	s.volumeErr = nil
	s.run(time.Minute)
	s.envErr = nil
	s.run(time.Minute)
	s.wantHistory(t, "0s Pending a=ContainerCreating; 1m0s Pending a=CreateContainerConfigError; 2m0s Ready a=running")
	s.wantEventOnce(t, "FailedMount: no volume")
	s.wantEventOnce(t, "Failed: Error: no key")
}

func TestProcessDecidesTheStatus(t *testing.T) {
	s := newScene(t, "", "containers: [{name: a, image: local}]")
	becomes := func(state process.State) {
		s.processes["a"] = state
		s.run(time.Second)
	}
	s.startErr = process.ErrPortsBusy
	s.run(time.Second)
	s.startErr = nil
	s.run(time.Second)
	s.wantEventOnce(t, "Simulated: Container a is simulated")
	becomes(process.State{Exited: true, ExitCode: 2})
	becomes(process.State{Started: true, Ready: true})
	becomes(process.State{Exited: true, Displaced: true})
	s.delete(7)
	becomes(process.State{Started: true})
	becomes(process.State{Exited: true, ExitCode: 137})
	s.wantHistory(t, "0s Ready a=running; 1s Running a=running; 2s Running a=2; 2s Running a=running+; 3s Ready a=running+; "+
		"4s Running a=running+; 6s Failed a=137+")
	if !slices.Equal(s.stopped, []string{"a 7s"}) {
		t.Errorf("stopped %q", s.stopped)
	}
}

func TestProcessThatCannotStart(t *testing.T) {
	s := newScene(t, "", "restartPolicy: Never, containers: [{name: a, image: local}]")
	s.startErr = errors.New("port 1 is in use")
	s.run(time.Second)
	s.wantHistory(t, "0s Failed a=128")
	s.wantEventOnce(t, "Failed: Error: port 1 is in use")
}

func TestAnyPodKeepsItsOrderResumesAndEnds(t *testing.T) {
	command := rapid.SampledFrom([]string{"[]", "[work]", "['false']", "[sleep, '2']", "[sh, -c, 'sleep 1; exit 5']"})
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, "", fmt.Sprintf(
			"restartPolicy: %s, initContainers: [{name: s, restartPolicy: Always, command: %s}, {name: i, command: %s}], containers: [{name: a, command: %s}, {name: b, command: %s}]",
			rapid.SampledFrom([]string{"Always", "OnFailure", "Never"}).Draw(t, "policy"), command.Draw(t, "s"), command.Draw(t, "i"), command.Draw(t, "a"), command.Draw(t, "b")))
		s.run(time.Duration(rapid.IntRange(0, 20).Draw(t, "seconds")) * time.Second)
		if init := s.status.InitContainerStatuses[1]; !init.Ready && s.status.ContainerStatuses[0].ContainerID != "" {
			t.Fatalf("a container started before the init container was done: %q", s.history)
		}
		before := s.pod.Status.DeepCopy()
		s.podState = podState{status: *before.DeepCopy()}
		if s.run(0); !equality.Semantic.DeepEqual(before, &s.pod.Status) {
			t.Fatalf("a restart of the kubelet changed the status: %q", s.history)
		}
		s.delete(30)
		if s.run(shutdownTime); !isTerminal(s.status.Phase) || podutil.IsPodReady(s.pod) || strings.Contains(s.summary(), "running") {
			t.Fatalf("the Pod did not end: %q", s.history)
		}
	})
}
