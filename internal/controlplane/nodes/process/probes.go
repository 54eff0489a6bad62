package process

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/kubelet/events"
	"k8s.io/kubernetes/pkg/probe"
	grpcprobe "k8s.io/kubernetes/pkg/probe/grpc"
	httpprobe "k8s.io/kubernetes/pkg/probe/http"
	tcpprobe "k8s.io/kubernetes/pkg/probe/tcp"
	"k8s.io/utils/ptr"
)

const (
	// A probe that has yet to succeed is tried at a tenth of the time so far, within these bounds.
	shortestRetry = 20 * time.Millisecond
	longestRetry  = time.Second
	// listenTime bounds the wait for declared ports. On a cluster, the probe's initial
	// delay gives a webhook server time to listen. docs/nodes.md states it.
	listenTime = time.Second
)

// runProbes keeps Started and Ready up to date until ctx ends, and ends an unhealthy process.
func (p *Process) runProbes(ctx context.Context) {
	container, began := p.request.Container, time.Now()
	if startup := container.StartupProbe; startup != nil {
		w := p.newProber("Startup", startup, began)
		if !w.awaitSuccess(ctx, true) {
			w.kill(ctx)
			return
		}
	}
	p.update(func(s *State) { s.Started = true })
	var liveness sync.WaitGroup
	defer liveness.Wait()
	if container.LivenessProbe != nil {
		liveness.Go(func() {
			w := p.newProber("Liveness", container.LivenessProbe, began)
			w.awaitFailure(ctx)
			w.kill(ctx)
		})
	}
	if container.ReadinessProbe == nil {
		p.awaitListening(ctx)
		p.update(func(s *State) { s.Ready = ctx.Err() == nil })
		return
	}
	awaitListening := sync.OnceFunc(func() { p.awaitListening(ctx) })
	for w := p.newProber("Readiness", container.ReadinessProbe, began); w.awaitSuccess(ctx, false); {
		awaitListening()
		p.update(func(s *State) { s.Ready = ctx.Err() == nil })
		w.awaitFailure(ctx)
		p.update(func(s *State) { s.Ready = false })
	}
}

func (p *Process) awaitListening(ctx context.Context) {
	isSilent := func(port int32) bool { return p.runner.listenerOn(p.request.Pod.UID, port) == nobody }
	for deadline := time.Now().Add(listenTime); slices.ContainsFunc(p.ports, isSilent) && time.Now().Before(deadline) && sleep(ctx, shortestRetry); {
	}
}

// prober runs one probe. It may try early, but a failure counts only when the probe is due.
type prober struct {
	process *Process
	kind    string
	spec    *corev1.Probe
	period  time.Duration
	due     time.Time
	// failure is the output of the last try that failed.
	failure string
}

func (p *Process) newProber(kind string, spec *corev1.Probe, began time.Time) *prober {
	period := seconds(max(spec.PeriodSeconds, 1))
	return &prober{process: p, kind: kind, spec: spec, period: period, due: began.Add(cmp.Or(seconds(spec.InitialDelaySeconds), period))}
}

// awaitSuccess returns false if ctx ends, or, with canFail, at the failure threshold.
func (w *prober) awaitSuccess(ctx context.Context, canFail bool) bool {
	var successes, failures int32
	for began := time.Now(); ctx.Err() == nil; sleep(ctx, min(max(time.Since(began)/10, shortestRetry), longestRetry)) {
		ok, counts := w.try(ctx)
		if ok {
			if successes, failures = successes+1, 0; successes >= w.spec.SuccessThreshold {
				w.process.setNotReady("")
				return true
			}
			continue
		}
		if successes = 0; ctx.Err() == nil && !w.process.isBeingStopped() {
			w.process.setNotReady(w.failure)
		}
		if counts {
			if failures++; canFail && failures >= w.spec.FailureThreshold {
				break
			}
		}
	}
	return false
}

// awaitFailure returns at the failure threshold, or when ctx ends.
func (w *prober) awaitFailure(ctx context.Context) {
	for failures := int32(0); failures < max(w.spec.FailureThreshold, 1) && sleep(ctx, time.Until(w.due)); {
		if ok, counts := w.try(ctx); ok {
			failures = 0
		} else if counts {
			failures++
		}
	}
}

func (w *prober) try(ctx context.Context) (ok, counts bool) {
	if now := time.Now(); !now.Before(w.due) {
		w.due, counts = now.Add(w.period), true
	}
	result, output, err := w.process.probe(ctx, w.spec)
	if err != nil {
		output = err.Error()
	} else if result == probe.Success || result == probe.Warning {
		return true, counts
	}
	w.failure = fmt.Sprintf("%s probe failed: %s", w.kind, output)
	if counts && ctx.Err() == nil && !w.process.isBeingStopped() {
		w.process.event(corev1.EventTypeWarning, events.ContainerUnhealthy, w.failure)
	}
	return false, counts
}

// kill ends the process, unless it is ending already.
func (w *prober) kill(ctx context.Context) {
	p := w.process
	if ctx.Err() != nil || p.isBeingStopped() {
		return
	}
	p.mu.Lock()
	p.killedFor = w.failure
	p.mu.Unlock()
	p.event(corev1.EventTypeNormal, events.KillingContainer, fmt.Sprintf("Container %s failed %s probe, will be restarted", p.request.Container.Name, strings.ToLower(w.kind)))
	grace := p.gracePeriod()
	if own := w.spec.TerminationGracePeriodSeconds; own != nil {
		grace = time.Duration(*own) * time.Second
	}
	p.signal(terminate)
	p.killAfter(grace, ctx.Done())
}

func (p *Process) setNotReady(cause string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notReady = cause
}

// probe asks the process on loopback, whatever host the probe names.
func (p *Process) probe(ctx context.Context, spec *corev1.Probe) (probe.Result, string, error) {
	if spec.Exec != nil {
		return probe.Success, "", nil // its program is in the image, and only the user's command may run here
	}
	container := p.request.Container
	port, err := probedPort(spec, container)
	if err != nil {
		return probe.Unknown, "", err
	}
	switch p.runner.listenerOn(p.request.Pod.UID, port) {
	case nobody:
		return probe.Failure, "nothing listens on " + loopbackAddress(port), nil
	case otherProgram:
		return probe.Failure, fmt.Sprintf("port %d is in use by another program on this machine", port), nil
	}
	timeout := seconds(max(spec.TimeoutSeconds, 1))
	switch {
	case spec.HTTPGet != nil:
		return probeHTTP(ctx, *spec.HTTPGet, container, timeout)
	case spec.GRPC != nil:
		options := grpcprobe.ProbeOptions{UseTLS: ptr.Deref(spec.GRPC.Mode, "") == corev1.GRPCProbeModeTLS}
		return grpcprobe.New().Probe(loopback, ptr.Deref(spec.GRPC.Service, ""), int(port), timeout, options)
	}
	return tcpprobe.New().Probe(loopback, int(port), timeout)
}

// probeHTTP has a client of its own, since upstream's follows a redirect to another port.
func probeHTTP(ctx context.Context, action corev1.HTTPGetAction, container *corev1.Container, timeout time.Duration) (probe.Result, string, error) {
	action.Host = ""
	request, err := httpprobe.NewRequestForHTTPGetAction(&action, container, loopback, "probe")
	if err != nil {
		return probe.Unknown, "", err
	}
	// As in the kubelet, a probe verifies no certificate.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true, DisableCompression: true}
	if ptr.Deref(action.Protocol, "") == corev1.HTTPProtocolHTTP2 {
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	defer transport.CloseIdleConnections()
	return httpprobe.DoHTTPProbe(request.WithContext(ctx), &http.Client{
		Timeout:   timeout,
		Transport: transport,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if next.URL.Host != request.URL.Host {
				return http.ErrUseLastResponse
			}
			return httpprobe.RedirectChecker(false)(next, via)
		},
	})
}

// probedPort is 0 if there is no probe, or it uses no port.
func probedPort(spec *corev1.Probe, container *corev1.Container) (int32, error) {
	var port int
	var err error
	switch {
	case spec == nil:
	case spec.HTTPGet != nil:
		port, err = probe.ResolveContainerPort(spec.HTTPGet.Port, container)
	case spec.TCPSocket != nil:
		port, err = probe.ResolveContainerPort(spec.TCPSocket.Port, container)
	case spec.GRPC != nil:
		port = int(spec.GRPC.Port)
	}
	return int32(port), err
}

func seconds(count int32) time.Duration { return time.Duration(count) * time.Second }

// sleep returns false if ctx has ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
