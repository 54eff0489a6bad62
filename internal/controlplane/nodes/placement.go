package nodes

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// placements knows which Pods each node has admitted, and their addresses.
type placements struct {
	pods corelisters.PodLister

	mutex sync.Mutex
	nodes map[string]*placedPods
}

type placedPods struct {
	pods map[types.UID]placedPod
	// lastHost is the last byte of the newest address. Taking the next one delays reuse.
	lastHost byte
}

type placedPod struct{ namespace, name, address string }

// rejection says why a node does not admit a Pod.
type rejection struct{ reason, message string }

func (p *placements) on(node string) *placedPods {
	if p.nodes[node] == nil {
		p.nodes[node] = &placedPods{pods: map[types.UID]placedPod{}}
	}
	return p.nodes[node]
}

// restore records a Pod if its stored status says that it is admitted.
func (p *placements) restore(pod *corev1.Pod) {
	if pod.Status.StartTime == nil || isTerminal(pod.Status.Phase) {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.on(pod.Spec.NodeName).pods[pod.UID] = placedPod{pod.Namespace, pod.Name, pod.Status.PodIP}
}

func (p *placements) release(node string, uid types.UID) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.on(node).pods, uid)
}

// admit makes the kubelet's check, which matters for Pods that name their node and so bypass the scheduler.
func (p *placements) admit(pod *corev1.Pod, node *corev1.Node) *rejection {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	placed, info := p.on(node.Name), framework.NewNodeInfo()
	info.SetNode(node)
	for uid, other := range placed.pods {
		// The scheduler reads the same cache, so a Pod that it saw end does not count here either.
		if other, err := p.pods.Pods(other.namespace).Get(other.name); err == nil && other.UID == uid && !isTerminal(other.Status.Phase) {
			info.AddPod(other)
		}
	}
	for _, result := range scheduler.AdmissionCheck(pod, info, true) {
		lack := result.InsufficientResource
		if lack == nil {
			return &rejection{result.Name, fmt.Sprintf("Predicate %s failed: %s", result.Name, result.Reason)}
		}
		if _, advertised := node.Status.Allocatable[lack.ResourceName]; advertised || !helper.IsExtendedResourceName(lack.ResourceName) {
			return &rejection{"OutOf" + string(lack.ResourceName), fmt.Sprintf(
				"Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d", lack.ResourceName, lack.Requested, lack.Used, lack.Capacity)}
		}
	}
	placed.pods[pod.UID] = placedPod{namespace: pod.Namespace, name: pod.Name}
	return nil
}

// allocate gives an admitted Pod a free address in its node's range.
func (p *placements) allocate(pod *corev1.Pod, node int) (string, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	placed, used := p.on(pod.Spec.NodeName), map[string]bool{}
	for _, other := range placed.pods {
		used[other.address] = true
	}
	const hosts = 254
	for range hosts {
		placed.lastHost = placed.lastHost%hosts + 1
		if address := podAddress(node, placed.lastHost); !used[address] {
			placed.pods[pod.UID] = placedPod{pod.Namespace, pod.Name, address}
			return address, nil
		}
	}
	return "", fmt.Errorf("no IP addresses available in range %s/24", podAddress(node, 0))
}
