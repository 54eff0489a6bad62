package nodes

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/kubelet/events"
	kubeletstatus "k8s.io/kubernetes/pkg/kubelet/status"
	"k8s.io/utils/ptr"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/process"
)

const (
	// shutdownTime is how long a simulated container takes to stop. As on a real node, its Pod is seen as it was for a moment.
	shutdownTime = 500 * time.Millisecond
	// recheckInterval is for a Pod that cannot start, in case no change to an object wakes it.
	recheckInterval = 10 * time.Second
)

// host is all that a Pod's lifecycle needs from outside. Without it, a step
// depends only on the Pod, its state and the time.
type host interface {
	admit(pod *corev1.Pod) *rejection
	checkVolumes(pod *corev1.Pod) error
	allocateAddress(pod *corev1.Pod) (string, error)
	checkEnv(pod *corev1.Pod, c *corev1.Container) error
	// isProcess reports whether containers with this image are local processes.
	isProcess(image string) bool
	startProcess(pod *corev1.Pod, c container) error
	// processState returns false if the container has no process.
	processState(container string) (process.State, bool)
	// stopProcess does not wait.
	stopProcess(container string, grace time.Duration)
	// dropProcess forgets a process that has exited.
	dropProcess(container string)
}

// podState is the kubelet's own view of a Pod. After a restart, it is rebuilt from the stored status.
type podState struct {
	// status has exact times, where the stored one has whole seconds.
	status corev1.PodStatus
	// deletedAt is when the Pod was first seen to be deleted.
	deletedAt time.Time
	// outdatedAt is when a running container was first seen to have an old image. It is zero while none has.
	outdatedAt time.Time
	// reported has the last message on each subject, so that a step does not repeat an event.
	reported map[string]string
}

// outcome is what a step asks of its caller.
type outcome struct {
	events []event
	// wakeAt is when the next step is due, if nothing changes before. It may be zero.
	wakeAt time.Time
	// blocked is true if the Pod waits for another object, or for a port.
	blocked bool
}

// step moves a Pod on. A container changes its state at most once in a step,
// so that a watcher sees each state.
type step struct {
	*podState
	outcome
	pod       *corev1.Pod
	host      host
	now       time.Time
	annotated annotations
	// all has the init containers, then the regular ones, then the ephemeral ones.
	all []container
}

// advance updates the state for the time now.
func (state *podState) advance(pod *corev1.Pod, hostIP string, host host, now time.Time) outcome {
	if isTerminal(state.status.Phase) {
		return outcome{}
	}
	s := &step{podState: state, pod: pod, host: host, now: now}
	s.status.ObservedGeneration = podutil.CalculatePodStatusObservedGeneration(pod)
	if s.status.StartTime == nil {
		s.status.StartTime = &metav1.Time{Time: now}
		if rejected := s.admit(); rejected != nil {
			s.status.Phase, s.status.Reason, s.status.Message = corev1.PodFailed, rejected.reason, "Pod was rejected: "+rejected.message
			s.warn(nil, rejected.reason, rejected.message)
			return s.outcome
		}
	}
	s.status.HostIP, s.status.HostIPs = hostIP, []corev1.HostIP{{IP: hostIP}}
	s.all = containersOf(pod, &s.status)
	var errs []error
	s.annotated, errs = readAnnotations(pod)
	for _, err := range errs {
		if s.isNewMessage(err.Error(), err.Error()) {
			s.warn(nil, "InvalidAnnotation", err.Error())
		}
	}

	if !s.mustEnd() && s.prepare() {
		s.runContainers()
	}
	s.status.Phase = corev1.PodRunning
	if slices.ContainsFunc(s.all, func(c container) bool { return c.role == regular && !c.hasRun() }) {
		s.status.Phase = corev1.PodPending
	}
	if s.mustEnd() {
		s.end()
	}
	s.setConditions()
	return s.outcome
}

func (s *step) admit() *rejection {
	if s.pod.DeletionTimestamp != nil || isTerminal(s.pod.Status.Phase) {
		return nil // it will not start
	}
	return s.host.admit(s.pod)
}

// prepare mounts the volumes and then gives the Pod its address. It reports whether both are done.
func (s *step) prepare() bool {
	if s.status.PodIP != "" {
		return true
	}
	address, reason, err := s.status.HostIP, events.FailedMountVolume, s.host.checkVolumes(s.pod)
	if err == nil && !s.pod.Spec.HostNetwork {
		reason = events.FailedCreatePodSandBox
		address, err = s.host.allocateAddress(s.pod)
	}
	if err != nil {
		s.block()
		if s.isNewMessage(reason, err.Error()) {
			s.warn(nil, reason, err.Error())
		}
		return false
	}
	s.status.PodIP, s.status.PodIPs = address, []corev1.PodIP{{IP: address}}
	return true
}

func (s *step) runContainers() {
	initialized := true
	for _, c := range s.all {
		if initialized || c.hasRun() || c.role == ephemeral {
			s.runContainer(c)
		}
		switch c.role {
		case initial:
			initialized = initialized && c.succeeded()
		case sidecar:
			initialized = initialized && ptr.Deref(c.status.Started, false)
		}
	}
	if !slices.ContainsFunc(s.all, container.isOutdated) {
		s.outdatedAt = time.Time{}
	}
}

// mustEnd reports whether no container may start any more.
func (s *step) mustEnd() bool {
	if s.pod.DeletionTimestamp != nil || isTerminal(s.pod.Status.Phase) || s.pastDeadline() {
		return true
	}
	done := true
	for _, c := range s.all {
		finished := c.status.State.Terminated != nil && !s.restarts(c)
		if c.role == initial && finished && !c.succeeded() {
			return true
		}
		done = done && (c.role != regular || finished)
	}
	return done
}

func (s *step) pastDeadline() bool {
	seconds := s.pod.Spec.ActiveDeadlineSeconds
	return seconds != nil && s.reached(s.status.StartTime.Add(time.Duration(*seconds)*time.Second))
}

// end stops the containers, sidecars last, and then sets the final phase.
func (s *step) end() {
	simulatedStop := s.now
	if s.pod.DeletionTimestamp != nil {
		if s.deletedAt.IsZero() {
			s.deletedAt = s.now
		}
		simulatedStop = s.simulatedStop(s.deletedAt)
	}
	for _, sidecars := range []bool{false, true} {
		stopped := true
		for _, c := range s.all {
			if (c.role == sidecar) == sidecars && c.status.State.Running != nil {
				stopped = s.stop(c, "Stopping container "+c.Name, simulatedStop) && stopped
			}
		}
		if !stopped {
			return
		}
	}
	s.status.Phase = corev1.PodSucceeded
	for _, c := range s.all {
		if c.status.State.Waiting != nil && c.hasRun() { // it was waiting to restart
			c.status.State, c.status.LastTerminationState = c.status.LastTerminationState, corev1.ContainerState{}
		}
		if c.role == regular && !c.succeeded() {
			s.status.Phase = corev1.PodFailed
		}
	}
	if isTerminal(s.pod.Status.Phase) {
		s.status.Phase = s.pod.Status.Phase
	} else if s.pastDeadline() {
		s.status.Phase, s.status.Reason = corev1.PodFailed, "DeadlineExceeded"
		s.status.Message = "Pod was active on the node longer than the specified deadline"
		s.inform(nil, s.status.Reason, s.status.Message)
	}
}

// simulatedStop is when a simulated container ends, if it was told to stop at the given time.
func (s *step) simulatedStop(told time.Time) time.Time {
	return told.Add(min(shutdownTime, gracePeriod(s.pod)))
}

func gracePeriod(pod *corev1.Pod) time.Duration {
	seconds := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	seconds = ptr.Deref(pod.DeletionGracePeriodSeconds, seconds)
	return time.Duration(min(seconds, int64(forever/time.Second))) * time.Second
}

func (s *step) setConditions() {
	status := &s.status
	containers := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses)
	sandbox := corev1.ConditionFalse
	if status.PodIP != "" && !isTerminal(status.Phase) {
		sandbox = corev1.ConditionTrue
	}
	for _, condition := range []corev1.PodCondition{
		{Type: corev1.PodReadyToStartContainers, Status: sandbox, ObservedGeneration: status.ObservedGeneration},
		kubeletstatus.GeneratePodInitializedCondition(s.pod, status, containers, status.Phase),
		// Readiness gates are other writers' conditions, so they come from the stored Pod.
		kubeletstatus.GeneratePodReadyCondition(s.pod, status, s.pod.Status.Conditions, containers, status.Phase),
		kubeletstatus.GenerateContainersReadyCondition(s.pod, status, containers, status.Phase),
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, ObservedGeneration: status.ObservedGeneration},
	} {
		setCondition(status, condition, s.now)
	}
}

// setCondition is podutil.UpdatePodCondition with a given time.
func setCondition(status *corev1.PodStatus, condition corev1.PodCondition, now time.Time) {
	condition.LastTransitionTime = metav1.Time{Time: now}
	_, old := podutil.GetPodCondition(status, condition.Type)
	if old == nil {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	*old = condition
}

// reached reports whether the time has come, and if not, asks for a step then.
func (s *step) reached(at time.Time) bool {
	if !at.After(s.now) {
		return true
	}
	s.wake(at)
	return false
}

func (s *step) wake(at time.Time) {
	if s.wakeAt.IsZero() || at.Before(s.wakeAt) {
		s.wakeAt = at
	}
}

func (s *step) block() {
	s.blocked = true
	s.wake(s.now.Add(recheckInterval))
}

// isNewMessage reports whether message differs from the last one on the subject.
func (s *step) isNewMessage(subject, message string) bool {
	if s.reported[subject] == message {
		return false
	}
	if s.reported == nil {
		s.reported = map[string]string{}
	}
	s.reported[subject] = message
	return true
}

func (s *step) inform(c *container, reason, message string) {
	s.events = append(s.events, event{corev1.EventTypeNormal, reason, message, fieldPath(c)})
}

func (s *step) warn(c *container, reason, message string) {
	s.events = append(s.events, event{corev1.EventTypeWarning, reason, message, fieldPath(c)})
}

func fieldPath(c *container) string {
	switch {
	case c == nil:
		return ""
	case c.role == regular:
		return fmt.Sprintf("spec.containers{%s}", c.Name)
	case c.role == ephemeral:
		return fmt.Sprintf("spec.ephemeralContainers{%s}", c.Name)
	}
	return fmt.Sprintf("spec.initContainers{%s}", c.Name)
}
