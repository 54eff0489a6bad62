package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ErrPortsBusy says that another Pod of the same workload has the container's ports. All
// processes share this machine's loopback, so only one replica can be a process.
var ErrPortsBusy = errors.New("another replica runs as the process that has its ports")

const loopback = "127.0.0.1"

// listener is who listens on a port.
type listener int

const (
	nobody listener = iota
	ownProcess
	otherProgram
)

func loopbackAddress(port int32) string { return net.JoinHostPort(loopback, strconv.Itoa(int(port))) }

// portsOf lists the TCP ports that a container declares or is probed on.
func portsOf(container *corev1.Container) (ports []int32) {
	for _, port := range container.Ports {
		if cmp.Or(port.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP {
			ports = append(ports, port.ContainerPort)
		}
	}
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
		if port, err := probedPort(probe, container); err == nil && port != 0 {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Port returns where a Pod's port is on this machine. ok is false unless a process of the
// Pod runs, and also if the port is another program's.
func (r *Runner) Port(uid types.UID, port int32) (address string, ok bool) {
	if r.listenerOn(uid, port) == otherProgram {
		return "", false
	}
	return loopbackAddress(port), true
}

// listenerOn counts every port as another program's for a Pod that has no process.
func (r *Runner) listenerOn(uid types.UID, port int32) listener {
	r.mu.Lock()
	processes := r.processesOf(uid)
	r.mu.Unlock()
	found := otherProgram
	for _, p := range processes {
		p.mu.Lock()
		running, hasExited := p.child, p.state.Exited
		p.mu.Unlock()
		if running == nil || hasExited {
			continue
		}
		switch p.sockets.listenerOn(port, running.Process.Pid, slices.Contains(p.ports, port)) {
		case ownProcess:
			return ownProcess
		case nobody:
			found = nobody
		}
	}
	return found
}

// takePorts makes the container's ports this process's, and checks that they are free.
func (p *Process) takePorts(ctx context.Context) error {
	predecessors, err := p.reservePorts()
	if err != nil {
		return err
	}
	for _, older := range predecessors {
		if older.markDisplaced() {
			older.event(corev1.EventTypeNormal, "PortsTakenOver", fmt.Sprintf("Stopping the process, since the newer Pod %s needs its ports", p.request.Pod.Name))
			p.runner.running.Go(func() { older.Stop(older.gracePeriod()) })
		}
	}
	for _, older := range predecessors {
		select {
		case <-older.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return p.checkPortsAreFree()
}

// reservePorts returns the processes that must exit first. The ports are kept for p
// meanwhile, or a displaced Pod would start again on them.
func (p *Process) reservePorts() (predecessors []*Process, err error) {
	r := p.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, port := range p.ports {
		holder := r.holders[port]
		if holder == nil || holder.pod == p.pod {
			continue
		}
		switch ours, theirs := p.request.Pod, holder.request.Pod; {
		case holder.isBeingStopped():
		case workloadOf(ours) != workloadOf(theirs):
			return nil, fmt.Errorf("port %d is taken by %s, and all processes share this machine's ports", port, holder)
		case templateOf(ours) == templateOf(theirs) || !p.isNewerThan(holder):
			return nil, fmt.Errorf("%w (port %d, Pod %s)", ErrPortsBusy, port, theirs.Name)
		}
		predecessors = append(predecessors, holder)
	}
	for _, port := range p.ports {
		r.holders[port] = p
	}
	return predecessors, nil
}

func (p *Process) releasePorts() {
	p.runner.mu.Lock()
	defer p.runner.mu.Unlock()
	maps.DeleteFunc(p.runner.holders, func(_ int32, holder *Process) bool { return holder == p })
}

// checkPortsAreFree binds them for a moment, so that no other program is ever dialed.
func (p *Process) checkPortsAreFree() error {
	for _, port := range p.ports {
		if p.runner.listenerOn(p.request.Pod.UID, port) == ownProcess {
			continue // another container of the Pod
		}
		for _, host := range hostsToBind {
			trial, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(int(port))))
			if errors.Is(err, errAddressInUse) {
				return fmt.Errorf("port %d is in use by another program on this machine; stop that, or give the container another port", port)
			} else if err == nil {
				_ = trial.Close()
			}
		}
	}
	return nil
}

func (p *Process) isBeingStopped() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.isStopping
}

// markDisplaced returns false if the process is being stopped anyway.
func (p *Process) markDisplaced() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isStopping || p.isDisplaced {
		return false
	}
	p.isDisplaced = true
	return true
}

// isNewerThan compares Pods and not templates, since a rollback returns to an old one.
func (p *Process) isNewerThan(other *Process) bool {
	return cmp.Or(p.request.Pod.CreationTimestamp.Compare(other.request.Pod.CreationTimestamp.Time), p.pod.number-other.pod.number) > 0
}

// workloadOf is the same for the Pods of one Deployment, or of another controller.
func workloadOf(pod *corev1.Pod) string {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return string(pod.UID)
	}
	return strings.Join([]string{pod.Namespace, owner.Kind, strings.TrimSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])}, "/")
}

func templateOf(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], pod.Labels[appsv1.ControllerRevisionHashLabelKey])
}
