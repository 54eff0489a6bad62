package network

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/util/proxy"
	"k8s.io/endpointslice"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	netutils "k8s.io/utils/net"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

const (
	// lookupTimeout bounds a lookup for which upstream passes no context.
	lookupTimeout = 10 * time.Second
	// maxAliases bounds a chain of ExternalName Services.
	maxAliases = 8
)

var serviceHost = lazyregexp.New(`^([^.]+)\.([^.]+)\.svc(\.cluster\.local)?\.?$`)

// ResolveEndpoint is the ServiceResolver of webhooks and aggregated APIs. They check the
// certificate for the Service's name whatever the address, and use no HTTP proxy for loopback.
func (n *Network) ResolveEndpoint(namespace, name string, port int32) (*url.URL, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	address, err := n.routeName(ctx, namespace, name, port)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Service %s/%s: %w", namespace, name, err)
	}
	return &url.URL{Scheme: "https", Host: address}, nil
}

func (n *Network) routeName(ctx context.Context, namespace, name string, port int32) (string, error) {
	for range maxAliases {
		service, err := n.services.Services(namespace).Get(name)
		if err != nil {
			return "", fmt.Errorf("%w; %s", err, advice)
		}
		if service.Spec.Type != corev1.ServiceTypeExternalName {
			return n.routeService(ctx, service, port)
		}
		alias := n.serviceNamed(service.Spec.ExternalName)
		if alias == nil {
			return n.routeHost(ctx, service.Spec.ExternalName, port)
		}
		namespace, name = alias.Namespace, alias.Name
	}
	return "", fmt.Errorf("it leads through more than %d ExternalName Services", maxAliases)
}

// serviceNamed returns the Service that has a DNS name, or nil.
func (n *Network) serviceNamed(host string) *corev1.Service {
	if match := serviceHost().FindStringSubmatch(host); match != nil {
		if service, err := n.services.Services(match[2]).Get(match[1]); err == nil {
			return service
		}
	}
	return nil
}

// routeHost returns the address to dial for a host that the user wrote. It is
// the host's own, unless that is the IP address of a Service, Pod or node.
func (n *Network) routeHost(ctx context.Context, host string, port int32) (string, error) {
	address := net.JoinHostPort(host, strconv.Itoa(int(port)))
	ip := netutils.ParseIPSloppy(host)
	if !ip.IsGlobalUnicast() {
		return address, nil
	}
	services, err := n.services.List(labels.Everything())
	if err != nil {
		return "", err
	}
	for _, service := range services {
		if slices.Contains(service.Spec.ClusterIPs, ip.String()) {
			return n.routeService(ctx, service, port)
		}
	}
	return n.routeUnlessExternal(ctx, ip.String(), port)
}

// routeUnlessExternal returns an address as it is, unless it is a Pod's or a node's.
func (n *Network) routeUnlessExternal(ctx context.Context, ip string, port int32) (string, error) {
	address := net.JoinHostPort(ip, strconv.Itoa(int(port)))
	pods, err := n.podsAt(ctx, ip)
	if err != nil {
		return "", err
	}
	if len(pods) > 0 {
		return n.routeAddress(ctx, address)
	}
	nodes, err := n.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, node := range nodes.Items {
		if slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == ip }) {
			return "", fmt.Errorf("%s is an address of node %s, which is simulated; %s", ip, node.Name, advice)
		}
	}
	return address, nil
}

func (n *Network) routeService(ctx context.Context, service *corev1.Service, port int32) (string, error) {
	// Upstream refuses a port that the Service lacks, and a headless Service.
	if !n.DialEndpoints {
		location, err := proxy.ResolveCluster(n.services, service.Namespace, service.Name, port)
		if err != nil {
			return "", err
		}
		// Only an envtest suite's --service-cluster-ip-range puts Services on loopback.
		if netutils.ParseIPSloppy(location.Hostname()).IsLoopback() {
			return location.Host, nil
		}
	}
	if len(service.Spec.Selector) == 0 || n.DialEndpoints {
		return n.routeEndpoints(ctx, service, port)
	}
	index := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port && p.Protocol == corev1.ProtocolTCP })
	if index < 0 {
		return "", fmt.Errorf("it has no TCP port %d", port)
	}
	return n.routeSelector(ctx, service, &service.Spec.Ports[index])
}

// routeEndpoints follows a Service's EndpointSlices.
func (n *Network) routeEndpoints(ctx context.Context, service *corev1.Service, port int32) (string, error) {
	location, err := proxy.ResolveEndpoint(n.services, endpointSlices{n}, service.Namespace, service.Name, port)
	if err != nil {
		return "", fmt.Errorf("%w; %s", err, advice)
	}
	if !n.DialEndpoints {
		return n.routeAddress(ctx, location.Host)
	}
	target, err := strconv.ParseInt(location.Port(), 10, 32)
	if err != nil {
		return "", err
	}
	return n.routeUnlessExternal(ctx, location.Hostname(), int32(target))
}

type endpointSlices struct{ *Network }

func (e endpointSlices) GetEndpointSlices(namespace, service string) ([]*discoveryv1.EndpointSlice, error) {
	return e.slices.EndpointSlices(namespace).List(labels.SelectorFromSet(labels.Set{discoveryv1.LabelServiceName: service}))
}

// routeSelector reads Pods and not EndpointSlices, which follow them later: a
// client that has seen a Pod become ready can call it.
func (n *Network) routeSelector(ctx context.Context, service *corev1.Service, port *corev1.ServicePort) (string, error) {
	if n.Processes == nil {
		return "", fmt.Errorf("no process runs behind it; %s", advice)
	}
	pods, err := n.pods.Pods(service.Namespace).List(labels.SelectorFromSet(service.Spec.Selector))
	if err != nil {
		return "", err
	}
	if address, err := n.routeAnyPod(service, port, pods); err == nil {
		return address, nil
	}
	// The cache may be behind.
	if pods, err = n.selectedPods(ctx, service); err != nil {
		return "", err
	}
	return n.routeAnyPod(service, port, pods)
}

func (n *Network) selectedPods(ctx context.Context, service *corev1.Service) ([]*corev1.Pod, error) {
	list, err := n.client.CoreV1().Pods(service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)})
	if err != nil {
		return nil, err
	}
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return pods, nil
}

// routeAnyPod picks a ready Pod at random. As with kube-proxy, a terminating one is the last resort.
func (n *Network) routeAnyPod(service *corev1.Service, port *corev1.ServicePort, pods []*corev1.Pod) (string, error) {
	var terminating string
	cause := fmt.Errorf("it selects no Pod; %s", advice)
	for _, i := range rand.Perm(len(pods)) {
		switch address, err := n.routeReadyPod(service, port, pods[i]); {
		case err != nil:
			cause = err
		case pods[i].DeletionTimestamp == nil:
			return address, nil
		default:
			terminating = address
		}
	}
	if terminating != "" {
		return terminating, nil
	}
	return "", cause
}

func (n *Network) routeReadyPod(service *corev1.Service, port *corev1.ServicePort, pod *corev1.Pod) (string, error) {
	if err := n.requireProcess(pod); err != nil {
		return "", err
	}
	if !service.Spec.PublishNotReadyAddresses && !podutil.IsPodReady(pod) {
		return "", fmt.Errorf("its Pod %s, which has a local process (--image), is not ready", pod.Name)
	}
	target, err := endpointslice.FindPort(pod, port)
	if err != nil {
		return "", fmt.Errorf("its Pod %s has no port named %q", pod.Name, port.TargetPort.String())
	}
	return n.routePod(pod, int32(target))
}
