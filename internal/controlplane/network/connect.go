package network

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/admission"
)

// ConnectCheck refuses exec, attach, port-forward and proxy calls that nothing
// would answer, and says why. It belongs after all other admission plugins, so
// that users' policies on these calls still decide first. It is not what keeps
// the server from dialing: the transports do.
type ConnectCheck struct {
	Network *Network
	// RealKubelets leaves the calls that a kubelet answers alone.
	RealKubelets bool
}

// Handles implements admission.Interface.
func (ConnectCheck) Handles(operation admission.Operation) bool {
	return operation == admission.Connect
}

// Validate implements admission.ValidationInterface.
func (c ConnectCheck) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	_, name, _, valid := utilnet.SplitSchemeNamePort(a.GetName())
	if !valid {
		return nil // upstream refuses it
	}
	switch resource := a.GetResource().Resource; {
	case resource == "services":
		return c.Network.checkServiceProxy(ctx, a.GetNamespace(), name)
	case resource == "pods" && (a.GetSubresource() == "proxy" || !c.RealKubelets):
		return c.Network.checkPodConnect(ctx, a.GetNamespace(), name, a.GetSubresource())
	case resource == "nodes" && !c.RealKubelets:
		if _, err := c.Network.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
		return apierrors.NewServiceUnavailable(fmt.Sprintf("node %s has no kubelet to proxy to: crdkit only simulates nodes (--nodes)", name))
	}
	return nil
}

func (n *Network) checkPodConnect(ctx context.Context, namespace, name, subresource string) error {
	pod, err := n.client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if subresource == "exec" || subresource == "attach" {
		return apierrors.NewBadRequest(fmt.Sprintf("%s needs a container, and Pod %s/%s has none: crdkit only simulates containers (--nodes) or runs them as local processes (--image)", subresource, namespace, name))
	}
	if err := n.requireProcess(pod); err != nil {
		return apierrors.NewServiceUnavailable(err.Error())
	}
	return nil
}

func (n *Network) checkServiceProxy(ctx context.Context, namespace, name string) error {
	service, err := n.client.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if n.Processes != nil && len(service.Spec.Selector) == 0 {
		return nil // its EndpointSlices decide
	}
	var pods []*corev1.Pod
	if len(service.Spec.Selector) > 0 {
		if pods, err = n.selectedPods(ctx, service); err != nil {
			return err
		}
	}
	cause := fmt.Errorf("it selects no Pod; %s", advice)
	for _, pod := range pods {
		if cause = n.requireProcess(pod); cause == nil {
			return nil
		}
	}
	return apierrors.NewServiceUnavailable(fmt.Sprintf("no endpoints available for service %q: %v", name, cause))
}
