package nodes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	ephemeralvolume "k8s.io/component-helpers/storage/ephemeral"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/process"
)

// forcedGrace is what the kubelet gives the containers of a Pod that was deleted by force.
const forcedGrace = 2 * time.Second

// podHost is the host of one step of one Pod.
type podHost struct {
	*podController
	ctx    context.Context
	key    cache.ObjectName
	record *podRecord
	node   *corev1.Node
}

type podProcess struct {
	*process.Process
	// stopBy is when it will be killed, once it has been told to stop.
	stopBy time.Time
}

func (h *podHost) admit(pod *corev1.Pod) *rejection { return h.placements.admit(pod, h.node) }

func (h *podHost) allocateAddress(pod *corev1.Pod) (string, error) {
	return h.placements.allocate(pod, nodeNumber(h.node))
}

func (h *podHost) checkEnv(pod *corev1.Pod, c *corev1.Container) error {
	return h.config.CheckEnv(h.ctx, pod, c)
}

// checkVolumes skips the volumes that no container uses, as the kubelet does.
func (h *podHost) checkVolumes(pod *corev1.Pod) error {
	used := sets.New[string]()
	for c := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
		for _, mount := range c.VolumeMounts {
			used.Insert(mount.Name)
		}
		for _, device := range c.VolumeDevices {
			used.Insert(device.Name)
		}
	}
	for _, volume := range pod.Spec.Volumes {
		var claim string
		switch {
		case !used.Has(volume.Name):
			continue
		case volume.PersistentVolumeClaim != nil:
			claim = volume.PersistentVolumeClaim.ClaimName
		case volume.Ephemeral != nil:
			claim = ephemeralvolume.VolumeClaimName(pod, &volume)
		default:
			if err := h.config.CheckVolume(h.ctx, pod, &volume); err != nil {
				return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
			}
			continue
		}
		if err := h.checkClaim(pod.Namespace, claim); err != nil {
			return fmt.Errorf("Unable to attach or mount volumes: unmounted volumes=[%s]: error processing PVC %s/%s: %w", //nolint:staticcheck // the kubelet's words
				volume.Name, pod.Namespace, claim, err)
		}
	}
	return nil
}

func (h *podHost) checkClaim(namespace, name string) error {
	claim, err := h.claims.PersistentVolumeClaims(namespace).Get(name)
	switch {
	case err != nil:
		return fmt.Errorf("failed to fetch PVC from API server: %w", err)
	case claim.DeletionTimestamp != nil:
		return errors.New("PVC is being deleted")
	case claim.Status.Phase != corev1.ClaimBound:
		return errors.New("PVC is not bound")
	}
	return nil
}

func (h *podHost) isProcess(image string) bool { return h.runner != nil && h.runner.Runs(image) }

func (h *podHost) startProcess(pod *corev1.Pod, c container) error {
	started, err := h.runner.Start(h.ctx, process.Request{
		Pod: pod, Container: c.Container, Config: h.config,
		Changed: func() { h.queue.Add(h.key) },
		Event:   func(kind, reason, message string) { h.events.write(pod, event{kind, reason, message, fieldPath(&c)}) },
	})
	if err != nil {
		return err
	}
	if h.record.processes == nil {
		h.record.processes = map[string]*podProcess{}
	}
	h.record.processes[c.Name] = &podProcess{Process: started}
	return nil
}

func (h *podHost) processState(container string) (process.State, bool) {
	if p := h.record.processes[container]; p != nil {
		return p.State(), true
	}
	return process.State{}, false
}

func (h *podHost) stopProcess(container string, grace time.Duration) {
	// A second deletion may shorten the grace period.
	if p, by := h.record.processes[container], time.Now().Add(grace); p.stopBy.IsZero() || by.Before(p.stopBy) {
		p.stopBy = by
		h.stopping.Go(func() { p.Stop(grace) })
	}
}

func (h *podHost) dropProcess(container string) {
	if h.record.processes[container] != nil {
		delete(h.record.processes, container)
		h.wakeBlocked(metav1.NamespaceAll) // another Pod may be waiting for its ports
	}
}

// endProcesses stops what still runs of a Pod that is gone, and removes its files and logs.
func (c *podController) endProcesses(record *podRecord) {
	if c.runner == nil {
		return
	}
	c.stopping.Go(func() {
		var stopping sync.WaitGroup
		for _, p := range record.processes {
			stopping.Go(func() { p.Stop(forcedGrace) })
		}
		stopping.Wait()
		c.runner.Forget(record.uid)
		c.wakeBlocked(metav1.NamespaceAll) // also a process that had crashed kept its ports until now
	})
}
