package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
)

// Upstream's emulation of an older release knows only the gates and APIs that are
// still in the code. This file lists the others, from each release's
// test/compatibility_lifecycle/reference/versioned_feature_list.yaml and pkg/registry.

// removedGates are gates that the releases from first to last accept, and Built does not.
var removedGates = []struct {
	first, last uint
	// on and off are locked to that value.
	on, off []string
	// free can have either value, and make no difference to Built's API server.
	free []string
}{{
	first: 34, last: 34,
	on: []string{
		"ComponentSLIs", "CronJobsScheduledAnnotation", "LoadBalancerIPMode", "PodIndexLabel", "ProbeHostPodSecurityStandards",
		"SizeMemoryBackedVolumes", "StatefulSetAutoDeletePVC", "StrictCostEnforcementForVAP", "StrictCostEnforcementForWebhooks",
	},
	off:  []string{"AllowServiceLBStatusOnNonLB"},
	free: []string{"CPUCFSQuotaPeriod", "RuntimeClassInImageCriAPI", "UserNamespacesPodSecurityStandards"},
}, {
	first: 34, last: 35,
	on: []string{
		"CSIMigrationPortworx", "HonorPVReclaimPolicy", "MemoryManager", "ServiceTrafficDistribution",
		"StructuredAuthorizationConfiguration", "TopologyAwareHints",
	},
	off:  []string{"WatchFromStorageWithoutResourceVersion"},
	free: []string{"InPlacePodVerticalScalingAllocatedStatus", "InTreePluginPortworxUnregister", "TopologyManagerPolicyOptions"},
}, {
	first: 34, last: 36,
	on: []string{
		"AnonymousAuthConfigurableEndpoints", "AnyVolumeDataSource", "APIServerTracing", "AuthorizeNodeWithSelectors",
		"AuthorizeWithSelectors", "BtreeWatchCache", "ConsistentListFromCache", "JobBackoffLimitPerIndex", "JobPodReplacementPolicy",
		"JobSuccessPolicy", "LogarithmicScaleDown", "OrderedNamespaceDeletion", "PodLifecycleSleepAction",
		"PodLifecycleSleepActionAllowZero", "RelaxedDNSSearchValidation", "ResilientWatchCacheInitialization", "RetryGenerateName",
		"SchedulerQueueingHints", "SidecarContainers", "StreamingCollectionEncodingToJSON", "StreamingCollectionEncodingToProtobuf",
		"StructuredAuthenticationConfiguration",
	},
	free: []string{"PreventStaticPodAPIReferences"},
}, {
	first: 35, last: 36, free: []string{"GangScheduling"},
}, {
	first: 36, last: 36, free: []string{"WorkloadAwarePreemption"},
}}

// removedAPIs are the alpha APIs of each release that Built cannot serve, as keys of --runtime-config.
var removedAPIs = map[uint][]string{
	34: {"certificates.k8s.io/v1alpha1/podcertificaterequests", "storage.k8s.io/v1alpha1", "storagemigration.k8s.io/v1alpha1"},
	35: {"scheduling.k8s.io/v1alpha1"},
	36: {"scheduling.k8s.io/v1alpha2"},
}

// WithoutRemovedGates checks the gates that only the older release v has, and returns the rest.
func WithoutRemovedGates(v *version.Version, gates map[string]bool) (map[string]bool, error) {
	rest := maps.Clone(gates)
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		for _, removed := range removedGates {
			lockedOn, lockedOff := slices.Contains(removed.on, name), slices.Contains(removed.off, name)
			if v.Minor() < removed.first || v.Minor() > removed.last || !lockedOn && !lockedOff && !slices.Contains(removed.free, name) {
				continue
			}
			if lockedOn && !gates[name] || lockedOff && gates[name] {
				return nil, fmt.Errorf("cannot set feature gate %s to %t, feature is locked to %t", name, gates[name], lockedOn)
			}
			delete(rest, name)
		}
	}
	return rest, meetNewerDependencies(v, rest)
}

// meetNewerDependencies sets the gates that Built wants to go with the given ones,
// where the older release v does not ask for that.
func meetNewerDependencies(v *version.Version, gates map[string]bool) error {
	if v.Minor() > 35 || len(gates) == 0 {
		return nil
	}
	setDefault := func(name string, on bool) {
		if _, given := gates[name]; !given {
			gates[name] = on
		}
	}
	gates["EventedPLEG"] = false // it is the kubelet's, and now needs a gate that came with 1.36
	if gates["UserNamespacesHostNetworkSupport"] {
		setDefault("NodeDeclaredFeatures", true)
	}
	if v.Minor() > 34 {
		return nil
	}
	// 1.34 checks no dependencies at all.
	if gates["ClusterTrustBundleProjection"] {
		setDefault("ClusterTrustBundle", true)
	}
	known := utilfeature.DefaultMutableFeatureGate.DeepCopyAndReset()
	if err := choose(known, v, nil); err != nil {
		return err
	}
	for before := 0; before != len(gates); {
		before = len(gates)
		for name, needs := range utilfeature.DefaultMutableFeatureGate.Dependencies() {
			turnedOff := func(need featuregate.Feature) bool { on, given := gates[string(need)]; return given && !on }
			if slices.ContainsFunc(needs, turnedOff) && known.Enabled(name) {
				setDefault(string(name), false)
			}
		}
	}
	return nil
}

// WithoutRemovedAPIs refuses a runtime configuration that turns on an API which only
// the older release v has. Turning one off needs nothing, so those keys are dropped.
func WithoutRemovedAPIs(v *version.Version, runtimeConfig map[string]string) (map[string]string, error) {
	rest := maps.Clone(runtimeConfig)
	for _, key := range slices.Sorted(maps.Keys(runtimeConfig)) {
		if !slices.ContainsFunc(removedAPIs[v.Minor()], func(api string) bool { return strings.HasPrefix(key+"/", api+"/") }) {
			continue
		}
		if !strings.EqualFold(runtimeConfig[key], "false") {
			return nil, fmt.Errorf("cannot turn on %s: Kubernetes %s has this alpha API, but crdkit is built on %s, whose code no longer has it", key, v, Newest)
		}
		delete(rest, key)
	}
	return rest, nil
}
