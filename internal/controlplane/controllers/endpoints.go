package controllers

import (
	"context"
	"errors"
	"net"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/endpoint"
	"k8s.io/kubernetes/pkg/controller/endpointslice"
	"k8s.io/kubernetes/pkg/controller/endpointslicemirroring"
	"k8s.io/kubernetes/pkg/controller/servicecidrs"
	"k8s.io/kubernetes/pkg/controlplane/reconcilers"
)

// kube-controller-manager's defaults.
const (
	maxEndpointsPerSlice  = 100
	maxEndpointsPerSubset = 1000
)

func (c *clients) endpointControllers(ctx context.Context, options Options) []builder {
	core, slices := c.informers.Core().V1(), c.informers.Discovery().V1().EndpointSlices()
	builders := []builder{
		func() (controller, error) {
			return endpoint.NewEndpointController(ctx, core.Pods(), core.Services(), core.Endpoints(), c.typed, 0), nil
		},
		func() (controller, error) {
			return endpointslice.NewController(ctx, core.Pods(), core.Services(), core.Nodes(), slices, maxEndpointsPerSlice, c.typed, 0), nil
		},
		func() (controller, error) {
			return endpointslicemirroring.NewController(ctx, core.Endpoints(), slices, core.Services(), maxEndpointsPerSubset, c.typed, 0), nil
		},
		func() (controller, error) {
			networking := c.informers.Networking().V1()
			return servicecidrs.NewController(ctx, networking.ServiceCIDRs(), networking.IPAddresses(), c.typed), nil
		},
	}
	if !options.HasAPIEndpoints {
		builders = append(builders, c.newAPIEndpoints)
	}
	return builders
}

// newAPIEndpoints gives the kubernetes Service an endpoint. A loopback address is
// not valid there, so it is one that is set aside for documentation.
func (c *clients) newAPIEndpoints() (controller, error) {
	core, name := c.informers.Core().V1(), cache.NewObjectName(metav1.NamespaceDefault, "kubernetes")
	upstream := reconcilers.NewMasterCountEndpointReconciler(1, reconcilers.NewEndpointsAdapter(c.typed.CoreV1(), c.typed.DiscoveryV1()))
	r := newReconciler(func(context.Context, cache.ObjectName) error {
		service, err := core.Services().Lister().Services(name.Namespace).Get(name.Name)
		if err != nil {
			return err
		}
		var ports []corev1.EndpointPort
		for _, port := range service.Spec.Ports {
			ports = append(ports, corev1.EndpointPort{Name: port.Name, Port: port.TargetPort.IntVal, Protocol: port.Protocol})
		}
		address := "192.0.2.1"
		if families := service.Spec.IPFamilies; len(families) > 0 && families[0] == corev1.IPv6Protocol {
			address = "2001:db8::1"
		}
		return upstream.ReconcileEndpoints(name.Name, net.ParseIP(address), ports, true)
	})
	enqueue := func(object metav1.Object) {
		if cache.MetaObjectToName(object) == name {
			r.queue.Add(name)
		}
	}
	return r, errors.Join(onChange(core.Services().Informer(), enqueue), onChange(core.Endpoints().Informer(), enqueue),
		onChange(c.informers.Discovery().V1().EndpointSlices().Informer(), enqueue))
}
