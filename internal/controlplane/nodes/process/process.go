package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/crdkit/crdkit/internal/system/child"
)

// StartErrorCode is the ExitCode of a program that could not be executed, as in containerd.
const StartErrorCode = 128

// drainTime bounds the wait for output from a child that has left the process group.
const drainTime = time.Second

// State is what a container's status is made from.
type State struct {
	// Started and Ready follow the startup and readiness probes.
	Started, Ready bool
	Exited         bool
	// Displaced is set with Exited if a newer Pod of a rollout took the ports. That is no
	// failure and no restart: treat the container as after ErrPortsBusy.
	Displaced bool
	ExitCode  int32
	// Message says why a process that has exited was killed or could not start.
	Message string
}

// Process is one run of a container.
type Process struct {
	runner  *Runner
	request Request
	image   *image
	pod     *pod
	ports   []int32
	log     *log
	// done is closed once the process has exited, or has failed to start.
	done chan struct{}

	mu    sync.Mutex
	child *child.Process
	state State
	// isStopping is set once Stop is called, and killedFor once a probe has failed for good.
	isStopping, isDisplaced bool
	killedFor               string
	// notReady is the last failure of a probe that keeps the process from being ready.
	notReady string
	sockets  ownSockets
}

func (r *Runner) newProcess(request Request, image *image) (*Process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return nil, errors.New("the server is stopping")
	}
	image.wasTried = true
	uid := request.Pod.UID
	if r.pods[uid] == nil {
		r.podsSeen++
		dir := filepath.Join(r.options.Dir, "pods", fmt.Sprint(r.podsSeen))
		r.pods[uid] = &pod{number: r.podsSeen, dir: dir, current: map[string]*Process{}, previous: map[string]*Process{}}
	}
	r.running.Add(1) // start undoes it
	return &Process{runner: r, request: request, image: image, pod: r.pods[uid], ports: portsOf(request.Container), log: newLog(), done: make(chan struct{})}, nil
}

func (p *Process) String() string {
	return fmt.Sprintf("container %s of Pod %s/%s", p.request.Container.Name, p.request.Pod.Namespace, p.request.Pod.Name)
}

func (p *Process) start(ctx context.Context) error {
	r := p.runner
	defer r.running.Done()
	// Before the ports, so that a Pod that cannot start displaces no other.
	launch, err := p.prepare(ctx)
	if err == nil {
		err = p.takePorts(ctx)
	}
	if err == nil {
		err = p.register()
	}
	if err != nil {
		p.releasePorts()
		close(p.done)
		return err
	}
	output, input, err := os.Pipe()
	if err != nil {
		p.finish(StartErrorCode, err.Error())
		return nil
	}
	started, err := launch.start(r.ctx, input)
	_ = input.Close()
	if err != nil {
		_ = output.Close()
		p.finish(StartErrorCode, err.Error())
		return nil
	}
	if launch.noNamespace != nil {
		p.event(corev1.EventTypeWarning, "NoMountNamespace", fmt.Sprintf("In-cluster paths do not exist, because %v. The process gets KUBECONFIG and TMPDIR, and mount paths are rewritten in its arguments and environment", launch.noNamespace))
	}
	p.mu.Lock()
	p.child = started
	if p.isStopping {
		_ = started.Kill()
	}
	p.mu.Unlock()
	r.running.Go(func() { p.supervise(output, launch.volumes) })
	return nil
}

// register makes this the container's current process.
func (p *Process) register() error {
	p.runner.mu.Lock()
	defer p.runner.mu.Unlock()
	if p.runner.pods[p.request.Pod.UID] != p.pod {
		return errors.New("the Pod is gone")
	}
	name := p.request.Container.Name
	p.pod.previous[name], p.pod.current[name] = p.pod.current[name], p
	return nil
}

func (p *Process) supervise(output *os.File, volumes []*volume) {
	endChildren := holdChildren(p.child)
	ctx, cancel := context.WithCancel(p.runner.ctx)
	var helpers sync.WaitGroup
	helpers.Go(func() { p.log.readFrom(output) })
	helpers.Go(func() { p.refreshVolumes(ctx, volumes) })
	helpers.Go(func() { p.runProbes(ctx) })

	_ = p.child.Wait() // the status is read below
	endChildren()
	cancel()
	closeOutput := time.AfterFunc(drainTime, func() { _ = output.Close() })
	helpers.Wait()
	closeOutput.Stop()
	_ = output.Close()
	p.finish(exitCode(p.child.ProcessState), "")
}

func exitCode(state *os.ProcessState) int32 {
	if state == nil {
		return StartErrorCode
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int32(status.Signal())
	}
	return int32(state.ExitCode())
}

func (p *Process) finish(code int32, startError string) {
	p.log.close()
	p.mu.Lock()
	cause, wasStopped, notReady := cmp.Or(startError, p.killedFor), p.isStopping, p.notReady
	p.state = State{Exited: true, Displaced: p.isDisplaced, ExitCode: code, Message: cause}
	if cause == "" && code != 0 && p.request.Container.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		p.state.Message = p.log.tail()
	}
	p.mu.Unlock()

	switch warnings := p.runner.warnings; {
	case p.runner.isStopping():
		if notReady != "" {
			warnings.print(fmt.Sprintf("%s was not ready when the server stopped: %s", p, notReady), p.log.tail())
		}
	case !wasStopped && (code != 0 || p.willRestart()):
		warnings.print(fmt.Sprintf("%s: %s", p, cmp.Or(cause, fmt.Sprintf("%s exited with status %d", p.image.command[0], code))), p.log.tail())
	}
	// A process that crashed keeps its ports. Otherwise each replica in turn would take
	// them and crash, while the others were simulated as ready.
	if !p.willRestart() {
		p.releasePorts()
	}
	close(p.done)
	p.request.Changed()
}

// willRestart says whether the process has exited, and the kubelet is to start another.
func (p *Process) willRestart() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	pod, container := p.request.Pod, p.request.Container
	policy := pod.Spec.RestartPolicy
	for _, init := range pod.Spec.InitContainers {
		if init.Name == container.Name && policy == corev1.RestartPolicyAlways {
			policy = corev1.RestartPolicyOnFailure
		}
	}
	if container.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*container.RestartPolicy)
	}
	return p.state.Exited && !p.isStopping && (policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && p.state.ExitCode != 0)
}

// State returns the latest state.
func (p *Process) State() State {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

func (p *Process) update(change func(*State)) {
	p.mu.Lock()
	before := p.state
	change(&p.state)
	hasChanged := p.state != before
	p.mu.Unlock()
	if hasChanged {
		p.request.Changed()
	}
}

// Stop asks the process to end, kills it after grace, and returns once it has exited.
// It may be called more than once, and at any time.
func (p *Process) Stop(grace time.Duration) {
	p.mu.Lock()
	isFirst := !p.isStopping
	p.isStopping = true
	p.mu.Unlock()
	if isFirst && grace > 0 {
		p.signal(terminate)
	}
	p.killAfter(grace, p.done)
	<-p.done
	p.releasePorts()
}

func (p *Process) killAfter(grace time.Duration, exited <-chan struct{}) {
	select {
	case <-exited:
	case <-time.After(grace):
		p.signal((*child.Process).Kill)
	}
}

func (p *Process) signal(send func(*child.Process) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.child != nil && !p.state.Exited {
		_ = send(p.child) // it may have just exited
	}
}

func (p *Process) gracePeriod() time.Duration {
	return time.Duration(ptr.Deref(p.request.Pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second
}

func (p *Process) event(eventType, reason, message string) {
	if p.request.Event != nil {
		p.request.Event(eventType, reason, message)
	}
}
