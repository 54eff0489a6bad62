package nodes

import (
	"net/netip"
	"runtime"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-helpers/nodedeclaredfeatures"

	"github.com/crdkit/crdkit/internal/release"
)

// SimulatedLabel is "true" on the nodes that this package runs. It leaves all others alone.
const SimulatedLabel = "crdkit-simulated"

const namePrefix = "node-"

func nodeName(number int) string { return namePrefix + strconv.Itoa(number) }

// nodeNumber returns the number of a simulated node, and 0 for any other.
func nodeNumber(node *corev1.Node) int {
	number, err := strconv.Atoi(strings.TrimPrefix(node.Name, namePrefix))
	if err != nil || number < 1 || number > MaxCount || node.Name != nodeName(number) || node.Labels[SimulatedLabel] != "true" {
		return 0
	}
	return number
}

// Addresses come from 240.0.0.0/4, which is reserved and not routed on the
// internet. The usual 10.244.0.0/16 is real in a CI job that runs in a Pod.
func nodeAddress(number int) string {
	return netip.AddrFrom4([4]byte{241, 0, byte(number >> 8), byte(number)}).String()
}

func podAddress(node int, host byte) string {
	return netip.AddrFrom4([4]byte{240, byte(node >> 8), byte(node), host}).String()
}

func newNode(number int) *corev1.Node {
	name, podCIDR, now := nodeName(number), podAddress(number, 0)+"/24", metav1.Now()
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("32"),
		corev1.ResourceMemory:           resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
		corev1.ResourcePods:             resource.MustParse("110"),
	}
	condition := func(kind corev1.NodeConditionType, status corev1.ConditionStatus, reason, message string) corev1.NodeCondition {
		return corev1.NodeCondition{Type: kind, Status: status, Reason: reason, Message: message, LastHeartbeatTime: now, LastTransitionTime: now}
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			SimulatedLabel:         "true",
			corev1.LabelHostname:   name,
			corev1.LabelOSStable:   "linux",
			corev1.LabelArchStable: runtime.GOARCH,
		}},
		Spec: corev1.NodeSpec{PodCIDR: podCIDR, PodCIDRs: []string{podCIDR}},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity.DeepCopy(),
			Conditions: []corev1.NodeCondition{
				condition(corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
				condition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
				condition(corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
				condition(corev1.NodeReady, corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status"),
			},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: nodeAddress(number)},
				{Type: corev1.NodeHostName, Address: name},
			},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: 10250}},
			NodeInfo: corev1.NodeSystemInfo{
				OperatingSystem:         "linux",
				Architecture:            runtime.GOARCH,
				OSImage:                 "crdkit (simulated)",
				ContainerRuntimeVersion: "crdkit://simulated",
				KubeletVersion:          release.GitVersion(emulatedVersion().String()),
			},
			DeclaredFeatures: declaredFeatures(),
		},
	}
}

// declaredFeatures returns what a kubelet with the server's feature gates
// declares. The scheduler keeps Pods that need a feature off nodes without it.
func declaredFeatures() []string {
	return nodedeclaredfeatures.DefaultFramework.DiscoverNodeFeatures(&nodedeclaredfeatures.NodeConfiguration{
		FeatureGates: serverGates{},
		Version:      emulatedVersion(),
	})
}

func emulatedVersion() *version.Version {
	return utilfeature.DefaultMutableFeatureGate.EmulationVersion()
}

type serverGates struct{}

func (serverGates) Enabled(name string) bool {
	return utilfeature.DefaultFeatureGate.Enabled(featuregate.Feature(name))
}

func nodeCondition(node *corev1.Node, kind corev1.NodeConditionType) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.NodeCondition{}
}
