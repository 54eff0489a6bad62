package nodes

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	kubelettypes "k8s.io/kubernetes/pkg/kubelet/types"
	"k8s.io/utils/ptr"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/podconfig"
	"github.com/crdkit/crdkit/internal/controlplane/nodes/process"
)

// podController takes the Pods on simulated nodes through their lifecycle, and stores their status.
type podController struct {
	client     kubernetes.Interface
	core       coreinformers.Interface
	pods       corelisters.PodLister
	nodes      corelisters.NodeLister
	claims     corelisters.PersistentVolumeClaimLister
	config     *podconfig.Resolver
	runner     *process.Runner
	placements *placements

	queue  workqueue.TypedRateLimitingInterface[cache.ObjectName]
	events eventWriter
	// stopping has the goroutines that wait for processes to end.
	stopping sync.WaitGroup

	mutex   sync.Mutex
	records map[cache.ObjectName]*podRecord
	blocked sets.Set[cache.ObjectName]
}

// podRecord is used by one worker at a time.
type podRecord struct {
	podState
	uid       types.UID
	node      string
	processes map[string]*podProcess
	// unsaved is true while the status has a change that is not stored.
	unsaved bool
	// saved is the Pod as last written, until the cache has caught up.
	saved *corev1.Pod
	// nodeReadySince tells when the node recovers, after which its Pods must be marked ready again.
	nodeReadySince metav1.Time
}

func newPodController(client kubernetes.Interface, factory informers.SharedInformerFactory, runner *process.Runner) *podController {
	core := factory.Core().V1()
	return &podController{
		client: client, core: core, runner: runner,
		pods: core.Pods().Lister(), nodes: core.Nodes().Lister(), claims: core.PersistentVolumeClaims().Lister(),
		config:     podconfig.NewResolver(client, factory),
		placements: &placements{pods: core.Pods().Lister(), nodes: map[string]*placedPods{}},
		records:    map[cache.ObjectName]*podRecord{},
		blocked:    sets.New[cache.ObjectName](),
	}
}

func (c *podController) run(ctx context.Context) error {
	c.queue, c.events = newQueue[cache.ObjectName](), newEventWriter(ctx, c.client)
	defer c.queue.ShutDown()
	defer c.events.close()
	pods, err := c.pods.List(labels.Everything())
	if err != nil {
		return err
	}
	for _, pod := range pods {
		c.placements.restore(pod) // all of them, before any new Pod gets an address
	}
	if err := c.watch(); err != nil {
		return err
	}
	work(ctx, c.queue, c.sync)
	for key, record := range c.records {
		c.forget(key, record)
	}
	c.stopping.Wait()
	return nil
}

func (c *podController) watch() error {
	onReference := onChange(func(object metav1.Object, _ bool) { c.wakeBlocked(object.GetNamespace()) })
	for informer, handler := range map[cache.SharedIndexInformer]cache.ResourceEventHandler{
		c.core.ConfigMaps().Informer():             onReference,
		c.core.Secrets().Informer():                onReference,
		c.core.PersistentVolumeClaims().Informer(): onReference,
		c.core.Nodes().Informer():                  onChange(func(node *corev1.Node, _ bool) { c.wakePodsOn(node) }),
		c.core.Pods().Informer(): onChange(func(pod *corev1.Pod, _ bool) {
			if pod.Spec.NodeName != "" {
				c.queue.Add(cache.MetaObjectToName(pod))
			}
		}),
	} {
		if _, err := informer.AddEventHandler(handler); err != nil {
			return err
		}
	}
	return nil
}

func (c *podController) wakePodsOn(node *corev1.Node) {
	if nodeNumber(node) == 0 {
		return
	}
	pods, _ := c.pods.List(labels.Everything()) // listing a cache cannot fail
	for _, pod := range pods {
		if pod.Spec.NodeName == node.Name {
			c.queue.Add(cache.MetaObjectToName(pod))
		}
	}
}

// wakeBlocked has the Pods of a namespace, or of all, look again for what they lack.
func (c *podController) wakeBlocked(namespace string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for key := range c.blocked {
		if namespace == metav1.NamespaceAll || key.Namespace == namespace {
			c.queue.Add(key)
		}
	}
}

func (c *podController) setBlocked(key cache.ObjectName, blocked bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if blocked {
		c.blocked.Insert(key)
	} else {
		c.blocked.Delete(key)
	}
}

func (c *podController) sync(ctx context.Context, key cache.ObjectName) error {
	pod, node, record := c.find(key)
	if record == nil {
		return nil
	}
	before := record.status.DeepCopy()
	c.setBlocked(key, true) // an object may appear between the lookup and the end of the step
	result := record.advance(pod, nodeAddress(nodeNumber(node)), &podHost{c, ctx, key, record, node}, time.Now())
	c.setBlocked(key, result.blocked)
	for _, e := range result.events {
		c.events.write(pod, e)
	}
	if ready := nodeCondition(node, corev1.NodeReady); ready.Status == corev1.ConditionTrue && !ready.LastTransitionTime.Equal(&record.nodeReadySince) {
		record.nodeReadySince, record.unsaved = ready.LastTransitionTime, true
	}
	// What somebody else wrote in the status stays until the kubelet's own status changes.
	if record.unsaved = record.unsaved || !equality.Semantic.DeepEqual(before, &record.status); record.unsaved {
		if err := c.save(ctx, pod, record); err != nil {
			return err
		}
	}
	if !isTerminal(record.status.Phase) {
		if wait := time.Until(result.wakeAt); !result.wakeAt.IsZero() && wait < forever/2 {
			c.queue.AddAfter(key, wait)
		}
		return nil
	}
	c.placements.release(record.node, record.uid)
	if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) != 0 {
		return deleteNow(ctx, c.client, pod)
	}
	return nil
}

// find returns a nil record unless the Pod exists and is on a simulated node.
func (c *podController) find(key cache.ObjectName) (*corev1.Pod, *corev1.Node, *podRecord) {
	c.mutex.Lock()
	record := c.records[key]
	c.mutex.Unlock()
	pod, err := c.pods.Pods(key.Namespace).Get(key.Name)
	if record != nil && (err != nil || pod.UID != record.uid) {
		c.forget(key, record)
		record = nil
	}
	if err != nil {
		return nil, nil, nil
	}
	node, err := c.nodes.Get(pod.Spec.NodeName)
	if err != nil || nodeNumber(node) == 0 {
		return nil, nil, nil
	}
	if record == nil {
		record = &podRecord{podState: podState{status: *pod.Status.DeepCopy()}, uid: pod.UID, node: node.Name}
		c.placements.restore(pod)
		c.mutex.Lock()
		c.records[key] = record
		c.mutex.Unlock()
	}
	if record.saved != nil {
		if order, err := resourceversion.CompareResourceVersion(pod.ResourceVersion, record.saved.ResourceVersion); err == nil && order < 0 {
			return record.saved, node, record
		}
		record.saved = nil
	}
	return pod, node, record
}

// forget drops all that is held for a Pod that is gone.
func (c *podController) forget(key cache.ObjectName, record *podRecord) {
	c.mutex.Lock()
	delete(c.records, key)
	c.blocked.Delete(key)
	c.mutex.Unlock()
	c.placements.release(record.node, record.uid)
	c.endProcesses(record)
}

func (c *podController) save(ctx context.Context, pod *corev1.Pod, record *podRecord) error {
	updated := *pod
	updated.Status = mergeStatus(&pod.Status, &record.status)
	if !equality.Semantic.DeepEqual(&updated.Status, &pod.Status) {
		saved, err := c.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
		record.saved = saved
	}
	record.unsaved = false
	return nil
}

// mergeStatus returns the stored status with the kubelet's fields taken from own.
func mergeStatus(stored, own *corev1.PodStatus) corev1.PodStatus {
	merged, own := *stored.DeepCopy(), own.DeepCopy()
	if !isTerminal(stored.Phase) {
		merged.Phase = own.Phase
		if isTerminal(own.Phase) && own.Reason != "" {
			merged.Reason, merged.Message = own.Reason, own.Message
		}
	}
	merged.ObservedGeneration, merged.StartTime = own.ObservedGeneration, own.StartTime
	merged.HostIP, merged.HostIPs, merged.PodIP, merged.PodIPs = own.HostIP, own.HostIPs, own.PodIP, own.PodIPs
	merged.InitContainerStatuses, merged.ContainerStatuses = own.InitContainerStatuses, own.ContainerStatuses
	merged.EphemeralContainerStatuses = own.EphemeralContainerStatuses
	merged.NominatedNodeName = ""
	isOwn := func(condition corev1.PodCondition) bool { return kubelettypes.PodConditionByKubelet(condition.Type) }
	merged.Conditions = slices.DeleteFunc(merged.Conditions, isOwn)
	for _, condition := range own.Conditions {
		if isOwn(condition) {
			merged.Conditions = append(merged.Conditions, condition)
		}
	}
	return merged
}

// deleteNow deletes a Pod with no grace period.
func deleteNow(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	err := client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: ptr.To[int64](0), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
