package controllers

import (
	"context"
	"slices"
	"time"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/dynamic"
	schedulinginformers "k8s.io/client-go/informers/scheduling/v1beta1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/nodelifecycle"
	"k8s.io/kubernetes/pkg/controller/podgc"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/replication"
	"k8s.io/kubernetes/pkg/controller/resourceclaim"
	"k8s.io/kubernetes/pkg/controller/scheduling/podgroupprotection"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/tainteviction"
	"k8s.io/kubernetes/pkg/controller/ttlafterfinished"
	"k8s.io/kubernetes/pkg/features"

	"github.com/crdkit/crdkit/internal/controlplane/nodes"
)

// workloadControllers are those of a cluster with nodes. Their arguments and feature gates
// follow cmd/kube-controller-manager/app, which would also link every volume plugin.
func (c *clients) workloadControllers(ctx context.Context, options Options) []builder {
	return slices.Concat(
		c.podOwners(ctx), c.nodeControllers(ctx, options.Nodes), c.endpointControllers(ctx, options),
		c.volumeControllers(ctx), c.credentialControllers(ctx, options), c.policyControllers(ctx))
}

func (c *clients) podOwners(ctx context.Context) []builder {
	core, apps, batch := c.informers.Core().V1(), c.informers.Apps().V1(), c.informers.Batch().V1()
	return []builder{
		func() (controller, error) {
			return deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(), c.typed)
		},
		func() (controller, error) {
			return replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), core.Pods(), c.typed, replicaset.BurstReplicas), nil
		},
		func() (controller, error) {
			return replication.NewReplicationManager(ctx, core.Pods(), core.ReplicationControllers(), c.typed, replication.BurstReplicas), nil
		},
		func() (controller, error) {
			return statefulset.NewStatefulSetController(ctx, core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(), apps.ControllerRevisions(), c.typed), nil
		},
		func() (controller, error) {
			return daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), core.Pods(), core.Nodes(), c.typed, flowcontrol.NewBackOff(time.Second, 15*time.Minute))
		},
		func() (controller, error) {
			var workloads schedulinginformers.WorkloadInformer
			var groups schedulinginformers.PodGroupInformer
			if utilfeature.DefaultFeatureGate.Enabled(features.WorkloadWithJob) {
				workloads, groups = c.informers.Scheduling().V1beta1().Workloads(), c.informers.Scheduling().V1beta1().PodGroups()
			}
			return job.NewController(ctx, c.typed, core.Pods(), batch.Jobs(), workloads, groups)
		},
		func() (controller, error) {
			return cronjob.NewControllerV2(ctx, batch.Jobs(), batch.CronJobs(), c.typed)
		},
		func() (controller, error) { return ttlafterfinished.New(ctx, batch.Jobs(), c.typed), nil },
		func() (controller, error) {
			// The scale client changes the configuration that it is given.
			scales, err := scale.NewForConfig(rest.CopyConfig(c.config), c.mapper, dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(c.typed.Discovery()))
			if err != nil {
				return nil, err
			}
			return disruption.NewDisruptionController(ctx, core.Pods(), c.informers.Policy().V1().PodDisruptionBudgets(), core.ReplicationControllers(),
				apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), c.typed, c.mapper, scales, c.typed.Discovery()), nil
		},
	}
}

// kube-controller-manager's defaults.
const (
	nodeMonitorPeriod         = 5 * time.Second
	nodeStartupGrace          = time.Minute
	nodeMonitorGrace          = 50 * time.Second
	nodeEvictionRate          = 0.1
	secondaryNodeEvictionRate = 0.01
	largeClusterSize          = 50
	unhealthyZoneThreshold    = 0.55
	maxTerminatedPods         = 12500
)

// nodeControllers put Pods on nodes, and take them off.
func (c *clients) nodeControllers(ctx context.Context, options nodes.Options) []builder {
	core, enabled := c.informers.Core().V1(), utilfeature.DefaultFeatureGate.Enabled
	builders := []builder{
		func() (controller, error) { return c.newScheduler(ctx) },
		func() (controller, error) {
			lifecycle, err := nodelifecycle.NewNodeLifecycleController(ctx, c.informers.Coordination().V1().Leases(), core.Pods(), core.Nodes(), c.informers.Apps().V1().DaemonSets(), c.typed,
				nodeMonitorPeriod, nodeStartupGrace, nodeMonitorGrace, nodeEvictionRate, secondaryNodeEvictionRate, largeClusterSize, unhealthyZoneThreshold)
			return runFunc(lifecycle.Run), err
		},
		func() (controller, error) {
			return runFunc(podgc.NewPodGC(ctx, c.typed, core.Pods(), core.Nodes(), maxTerminatedPods).Run), nil
		},
	}
	if enabled(features.SeparateTaintEvictionController) {
		builders = append(builders, func() (controller, error) {
			eviction, err := tainteviction.New(ctx, c.typed, core.Pods(), core.Nodes(), "taint-eviction-controller")
			return runFunc(eviction.Run), err
		})
	}
	if enabled(features.DynamicResourceAllocation) {
		builders = append(builders, func() (controller, error) {
			resources := c.informers.Resource().V1()
			return resourceclaim.NewController(klog.FromContext(ctx), c.typed, core.Pods(), c.informers.Scheduling().V1beta1().PodGroups(), resources.ResourceClaims(), resources.ResourceClaimTemplates())
		})
	}
	if enabled(features.GenericWorkload) {
		builders = append(builders, func() (controller, error) {
			return podgroupprotection.NewPodGroupProtectionController(klog.FromContext(ctx), c.informers.Scheduling().V1beta1().PodGroups(), core.Pods(), c.typed)
		})
	}
	return append(builders, func() (controller, error) {
		kubelet, err := nodes.New(c.typed, c.informers, options)
		return runFunc(kubelet.Run), err
	})
}
