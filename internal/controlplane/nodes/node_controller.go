package nodes

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/utils/ptr"
)

const (
	leaseSeconds = 40
	// leaseInterval is twice the kubelet's, to halve the writes of an idle cluster.
	leaseInterval = 20 * time.Second
)

// nodeController keeps the Node objects and their leases.
type nodeController struct {
	client kubernetes.Interface
	nodes  coreinformers.NodeInformer
	pods   corelisters.PodLister
	count  int

	queue   workqueue.TypedRateLimitingInterface[int]
	records sync.Map // of *nodeRecord, by the node's number
}

// nodeRecord is used by one worker at a time.
type nodeRecord struct {
	// registered stays true if the node is deleted: as with a real kubelet, only a restart brings it back.
	registered bool
	renewed    time.Time
}

func newNodeController(client kubernetes.Interface, factory informers.SharedInformerFactory, count int) *nodeController {
	return &nodeController{client: client, nodes: factory.Core().V1().Nodes(), pods: factory.Core().V1().Pods().Lister(), count: count}
}

func (c *nodeController) run(ctx context.Context) error {
	c.queue = newQueue[int]()
	defer c.queue.ShutDown()
	for number := 1; number <= c.count; number++ {
		c.queue.Add(number)
	}
	if _, err := c.nodes.Informer().AddEventHandler(onChange(func(node *corev1.Node, _ bool) {
		if number := nodeNumber(node); number != 0 {
			c.queue.Add(number)
		}
	})); err != nil {
		return err
	}
	work(ctx, c.queue, c.sync)
	return nil
}

func (c *nodeController) sync(ctx context.Context, number int) error {
	stored, _ := c.records.LoadOrStore(number, &nodeRecord{})
	record, nodes, name := stored.(*nodeRecord), c.client.CoreV1().Nodes(), nodeName(number)
	node, err := c.nodes.Lister().Get(name)
	if err != nil && !record.registered && number <= c.count {
		node, err = nodes.Create(ctx, newNode(number), metav1.CreateOptions{})
	} else if err != nil { // deleted, unless the cache is behind
		if node, err = nodes.Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return c.deletePods(ctx, name)
		}
	}
	if err != nil {
		return err
	}
	record.registered = true
	if nodeNumber(node) == 0 {
		return nil
	}
	if number > c.count { // left by a run with more nodes
		return nodes.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
	}
	if status := refreshedStatus(node, number); !equality.Semantic.DeepEqual(status, &node.Status) {
		node = node.DeepCopy()
		node.Status = *status
		if node, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	// Admission puts this taint on every new node.
	if nodeCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue && slices.ContainsFunc(node.Spec.Taints, isNotReadyTaint) {
		node = node.DeepCopy()
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isNotReadyTaint)
		if node, err = nodes.Update(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if time.Since(record.renewed) >= leaseInterval {
		if err := c.renewLease(ctx, node); err != nil {
			return err
		}
		record.renewed = time.Now()
	}
	c.queue.AddAfter(number, leaseInterval-time.Since(record.renewed))
	return nil
}

func isNotReadyTaint(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeNotReady && taint.Effect == corev1.TaintEffectNoSchedule
}

// refreshedStatus keeps what a user has set, such as Ready=False or another
// capacity. It replaces Unknown, which means that a heartbeat was missed.
func refreshedStatus(node *corev1.Node, number int) *corev1.NodeStatus {
	status, fresh := node.Status.DeepCopy(), newNode(number)
	status.NodeInfo.KubeletVersion, status.DeclaredFeatures = fresh.Status.NodeInfo.KubeletVersion, fresh.Status.DeclaredFeatures
	for i, condition := range status.Conditions {
		if healthy := nodeCondition(fresh, condition.Type); condition.Status == corev1.ConditionUnknown && healthy.Type != "" {
			status.Conditions[i] = healthy
		}
	}
	// An extended resource is advertised by a patch to the capacity alone.
	for name, quantity := range status.Capacity {
		if helper.IsExtendedResourceName(name) && status.Allocatable != nil {
			status.Allocatable[name] = quantity
		}
	}
	return status
}

func (c *nodeController) renewLease(ctx context.Context, node *corev1.Node) error {
	leases, now := c.client.CoordinationV1().Leases(corev1.NamespaceNodeLease), metav1.NowMicro()
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, now.UTC().Format(metav1.RFC3339Micro))
	if _, err := leases.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	_, err := leases.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:            node.Name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: ptr.To[int32](leaseSeconds), RenewTime: &now},
	}, metav1.CreateOptions{})
	return err
}

// deletePods does at once for a deleted node what upstream's Pod garbage collector does after a minute.
func (c *nodeController) deletePods(ctx context.Context, node string) error {
	pods, err := c.pods.List(labels.Everything())
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if pod.Spec.NodeName != node {
			continue
		}
		if !isTerminal(pod.Status.Phase) {
			failed := pod.DeepCopy()
			failed.Status.Phase = corev1.PodFailed
			setCondition(&failed.Status, corev1.PodCondition{
				Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "DeletionByPodGC", Message: "PodGC: node no longer exists",
			}, time.Now())
			if _, err := c.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, failed, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
		if err := deleteNow(ctx, c.client, pod); err != nil {
			return err
		}
	}
	return nil
}
