package dryrun

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/apis/core"
)

// assumeReconciled gives a stored object the status that a cluster's controllers soon
// would, where that decides which updates are allowed.
func assumeReconciled(live runtime.Object) {
	switch live := live.(type) {
	case *core.PersistentVolumeClaim:
		live.Status.Phase, live.Status.Capacity = core.ClaimBound, live.Spec.Resources.Requests.DeepCopy()
	case *apiextensions.CustomResourceDefinition:
		live.Status.AcceptedNames = live.Spec.Names
		apiextensions.SetCRDCondition(live, apiextensions.CustomResourceDefinitionCondition{Type: apiextensions.Established, Status: apiextensions.ConditionTrue})
	}
}

// warnOfClusterSettings warns of values that only some clusters accept. It takes the
// object as it was written, before anything is allocated for it.
func (w *write) warnOfClusterSettings(object runtime.Object) {
	warn := func(field, message string) { w.warn(Cause{Rule: clusterDependent, Field: field, Message: message}) }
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
