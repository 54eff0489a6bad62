package nodes

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/kubelet/events"
	"k8s.io/utils/ptr"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/process"
)

const (
	// The kubelet's back-off goes from 10 seconds to 5 minutes, which no test wants to wait.
	firstBackOff = time.Second
	maxBackOff   = 10 * time.Second

	reasonStartError = "StartError"
	exitCodeSIGTERM  = 143
)

type role int

const (
	regular role = iota
	initial      // an init container that runs to its end
	sidecar
	ephemeral
)

// container joins a container's spec and its status.
type container struct {
	*corev1.Container
	status *corev1.ContainerStatus
	role   role
	// isServer is true if it is not meant to end: it is restarted even after success.
	isServer bool
}

// containersOf gives status one entry for each container, in the spec's order.
func containersOf(pod *corev1.Pod, status *corev1.PodStatus) []container {
	waiting := "ContainerCreating"
	if len(pod.Spec.InitContainers) > 0 {
		waiting = "PodInitializing"
	}
	var all []container
	add := func(specs []corev1.Container, old []corev1.ContainerStatus, role role) []corev1.ContainerStatus {
		statuses := make([]corev1.ContainerStatus, len(specs))
		for i := range specs {
			c := container{Container: &specs[i], status: &statuses[i], role: role}
			if role == initial && podutil.IsRestartableInitContainer(c.Container) {
				c.role = sidecar
			}
			c.isServer = c.role == sidecar || c.role == regular && podutil.ContainerShouldRestart(specs[i], pod.Spec, 0)
			if statuses[i], _ = podutil.GetContainerStatus(old, c.Name); statuses[i].State == (corev1.ContainerState{}) {
				statuses[i] = corev1.ContainerStatus{Name: c.Name, Started: ptr.To(false)}
				c.wait(waiting, "")
			}
			if !c.hasRun() {
				c.status.Image = c.Image
			}
			all = append(all, c)
		}
		return statuses
	}
	var debuggers []corev1.Container
	for _, c := range pod.Spec.EphemeralContainers {
		debuggers = append(debuggers, corev1.Container(c.EphemeralContainerCommon))
	}
	status.InitContainerStatuses = add(pod.Spec.InitContainers, status.InitContainerStatuses, initial)
	status.ContainerStatuses = add(pod.Spec.Containers, status.ContainerStatuses, regular)
	status.EphemeralContainerStatuses = add(debuggers, status.EphemeralContainerStatuses, ephemeral)
	return all
}

func (c container) hasRun() bool {
	return c.status.State.Waiting == nil || c.status.LastTerminationState.Terminated != nil
}

func (c container) succeeded() bool {
	return c.status.State.Terminated != nil && c.status.State.Terminated.ExitCode == 0
}

func (c container) imageChanged() bool { return c.status.Image != c.Image }

// isOutdated reports whether it must be restarted with another image.
func (c container) isOutdated() bool {
	return c.status.State.Running != nil && c.imageChanged() && c.role != ephemeral
}

func (c container) wait(reason, message string) {
	c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// backOff is the time between a container's last exit and its next start.
func (c container) backOff() time.Duration {
	if c.status.RestartCount == 0 || c.imageChanged() {
		return 0
	}
	return min(firstBackOff<<min(c.status.RestartCount-1, 10), maxBackOff)
}

// restarts reports whether a terminated container will start again.
func (s *step) restarts(c container) bool {
	if c.role == ephemeral || c.role == initial && c.succeeded() {
		return false
	}
	return c.imageChanged() || podutil.ContainerShouldRestart(*c.Container, s.pod.Spec, c.status.State.Terminated.ExitCode)
}

func (s *step) runContainer(c container) {
	switch state := c.status.State; {
	case c.isOutdated():
		if s.outdatedAt.IsZero() {
			s.outdatedAt = s.now
		}
		s.stop(c, fmt.Sprintf("Container %s definition changed, will be restarted", c.Name), s.simulatedStop(s.outdatedAt))
	case state.Running != nil:
		s.observe(c)
	case state.Terminated != nil && s.restarts(c):
		c.status.LastTerminationState = state
		fallthrough
	case state.Waiting != nil:
		if last := c.status.LastTerminationState.Terminated; last == nil || s.reached(last.FinishedAt.Add(c.backOff())) {
			s.start(c)
		} else if state.Waiting == nil {
			pod := fmt.Sprintf("%s_%s(%s)", s.pod.Name, s.pod.Namespace, s.pod.UID)
			c.wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", c.backOff(), c.Name, pod))
			s.warn(&c, events.BackOffStartContainer, fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.Name, pod))
		}
	}
}

func (s *step) start(c container) {
	if err := s.host.checkEnv(s.pod, c.Container); err != nil {
		c.wait("CreateContainerConfigError", err.Error())
		s.block()
		if s.isNewMessage("env of "+c.Name, err.Error()) {
			s.warn(&c, events.FailedToCreateContainer, "Error: "+err.Error())
		}
		return
	}
	if c.status.LastTerminationState.Terminated != nil {
		c.status.RestartCount++
	}
	c.status.Image, c.status.ImageID = c.Image, c.Image
	c.status.ContainerID = fmt.Sprintf("crdkit://%x", sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", s.pod.UID, c.Name, c.status.RestartCount)))
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Time{Time: s.now}}}
	s.inform(&c, events.CreatedContainer, "Container created")
	if s.host.isProcess(c.Image) {
		s.observe(c)
	} else {
		b := behaviorOf(c, s.annotated)
		s.setRunning(c, true, !b.unready)
		s.wake(s.now.Add(b.runFor))
	}
	if ended := c.status.State.Terminated; ended == nil || ended.Reason != reasonStartError {
		s.inform(&c, events.StartedContainer, "Container started")
	}
}

// observe updates a running container from its process or its simulated behavior.
func (s *step) observe(c container) {
	if !s.host.isProcess(c.Image) {
		if b := behaviorOf(c, s.annotated); s.reached(c.status.State.Running.StartedAt.Add(b.runFor)) {
			s.terminate(c, b.exitCode, "")
		} else {
			s.setRunning(c, true, !b.unready)
		}
		return
	}
	state, ok := s.host.processState(c.Name)
	if state.Displaced { // a newer Pod took its ports, which is not a failure
		s.host.dropProcess(c.Name)
	}
	if !ok || state.Displaced {
		if !s.startProcess(c) {
			return
		}
		state, _ = s.host.processState(c.Name)
	}
	if state.Exited && !state.Displaced {
		s.terminate(c, state.ExitCode, state.Message)
		return
	}
	s.setRunning(c, state.Started, state.Ready)
}

// startProcess reports whether the container now has a process.
func (s *step) startProcess(c container) bool {
	pod := *s.pod
	pod.Status = *s.status.DeepCopy() // with the addresses, which may not be stored yet
	switch err := s.host.startProcess(&pod, c); {
	case err == nil:
		return true
	case errors.Is(err, process.ErrPortsBusy):
		// One whose own process has failed must not look healthy in the meantime.
		last := c.status.LastTerminationState.Terminated
		s.setRunning(c, true, last == nil || last.ExitCode == 0)
		s.block()
		if s.isNewMessage("ports of "+c.Name, c.status.ContainerID) {
			s.inform(&c, "Simulated", fmt.Sprintf("Container %s is simulated until its process can start: %v", c.Name, err))
		}
	default:
		s.warn(&c, events.FailedToStartContainer, "Error: "+err.Error())
		s.terminate(c, process.StartErrorCode, err.Error())
	}
	return false
}

func (s *step) setRunning(c container, started, ready bool) {
	c.status.Started, c.status.Ready = &started, ready && (c.role == regular || c.role == sidecar)
	if c.role != ephemeral { // a resize is granted at once
		c.status.Resources, c.status.AllocatedResources = c.Resources.DeepCopy(), c.Resources.Requests.DeepCopy()
	}
}

// stop reports whether a running container has stopped. A simulated one does at the given time.
func (s *step) stop(c container, message string, simulatedStop time.Time) bool {
	if s.isNewMessage("stop of "+c.Name, c.status.ContainerID) {
		s.inform(&c, events.KillingContainer, message)
	}
	state, isProcess := s.host.processState(c.Name)
	switch {
	case isProcess && state.Exited:
		s.terminate(c, state.ExitCode, state.Message)
	case isProcess:
		s.host.stopProcess(c.Name, gracePeriod(s.pod))
		s.setRunning(c, state.Started, state.Ready)
		return false
	case !s.reached(simulatedStop):
		return false
	case c.isServer:
		s.terminate(c, 0, "")
	default: // a task that is cut short has not succeeded
		s.terminate(c, exitCodeSIGTERM, "")
	}
	return true
}

func (s *step) terminate(c container, exitCode int32, message string) {
	s.host.dropProcess(c.Name)
	reason := "Completed"
	if exitCode == process.StartErrorCode && message != "" {
		reason = reasonStartError
	} else if exitCode != 0 {
		reason = "Error"
	}
	c.status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: exitCode, Reason: reason, Message: message, ContainerID: c.status.ContainerID,
		StartedAt: c.status.State.Running.StartedAt, FinishedAt: metav1.Time{Time: s.now},
	}}
	c.status.Started, c.status.Ready = ptr.To(false), c.role == initial && exitCode == 0
	s.wake(s.now)
}
