package dryrun

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"
)

// settle does to a stored object what a working cluster soon would, where that
// decides which updates are allowed.
func settle(live runtime.Object) {
	if claim, ok := live.(*core.PersistentVolumeClaim); ok {
		claim.Status.Phase, claim.Status.Capacity = core.ClaimBound, claim.Spec.Resources.Requests.DeepCopy()
	}
}

// warnOfClusterSettings names what only some clusters accept. It takes the
// object as it was written, before anything is allocated for it.
func (w *write) warnOfClusterSettings(object runtime.Object) {
	warn := func(field, message string) { w.warn(Cause{Rule: "cluster-dependent", Field: field, Message: message}) }
	switch object := object.(type) {
	case *core.Service:
		checkPort := func(field string, port int32) {
			if port != 0 && !defaultNodePorts.Contains(int(port)) {
				warn(field, fmt.Sprintf("%d is outside the default node port range, %s", port, defaultNodePorts))
			}
		}
		for i, port := range object.Spec.Ports {
			checkPort(fmt.Sprintf("spec.ports[%d].nodePort", i), port.NodePort)
		}
		checkPort("spec.healthCheckNodePort", object.Spec.HealthCheckNodePort)
	case *core.PersistentVolumeClaim:
		if live, ok := w.live.(*core.PersistentVolumeClaim); ok && object.Spec.Resources.Requests.Storage().Cmp(*live.Spec.Resources.Requests.Storage()) > 0 {
			warn("spec.resources.requests.storage", "a claim can grow only if it is bound and its storage class allows expansion")
		}
	}
}
