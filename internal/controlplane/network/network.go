// Package network stands in for the cluster network that the API server would dial.
//
// Pod, Service and node addresses are made up, and may belong to other machines
// on the user's network. So a call to one either reaches a local process on
// loopback or fails at once.
package network

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	discoverylisters "k8s.io/client-go/listers/discovery/v1"
)

// Processes are the containers that run as local processes.
type Processes interface {
	// Runs reports whether containers with this image do.
	Runs(image string) bool
	// Port returns the loopback address of a container port, while a process of the Pod runs.
	Port(pod types.UID, port int32) (address string, ok bool)
	// Logs writes a container's output. found is false if it never had a process.
	Logs(ctx context.Context, pod types.UID, container string, options *corev1.PodLogOptions, w io.Writer) (found bool, err error)
}

// Options describe a network.
type Options struct {
	// Processes is nil if there are none.
	Processes Processes
	// DialEndpoints allows calls to a Service's endpoints that are not Pods, as
	// kube-apiserver's --enable-aggregator-routing does.
	DialEndpoints bool
}

// Network routes one API server's calls.
type Network struct {
	Options
	client   kubernetes.Interface
	services corelisters.ServiceLister
	slices   discoverylisters.EndpointSliceLister
	// pods is nil without Processes.
	pods corelisters.PodLister
}

// New must be called before the informers start.
func New(client kubernetes.Interface, shared informers.SharedInformerFactory, options Options) *Network {
	n := &Network{Options: options, client: client, services: shared.Core().V1().Services().Lister(), slices: shared.Discovery().V1().EndpointSlices().Lister()}
	if options.Processes != nil {
		n.pods = shared.Core().V1().Pods().Lister()
	}
	return n
}

// advice ends each error that a local process would fix.
const advice = "to run an image as a local process, use crdkit serve --nodes 1 --image NAME=COMMAND"

// ProxyTransport carries the proxy subresources of Pods and Services.
func (n *Network) ProxyTransport() *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			local, err := n.routeAddress(ctx, address)
			if err != nil {
				return nil, err
			}
			return new(net.Dialer).DialContext(ctx, "tcp", local)
		},
		// As upstream has it: a proxy call names no host that a certificate could be checked for.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		// A Pod's address may pass to another Pod.
		DisableKeepAlives: true,
	}
}

// routeAddress returns the loopback address that stands for a Pod's host:port.
func (n *Network) routeAddress(ctx context.Context, address string) (string, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return "", fmt.Errorf("%q is not a port number", portText)
	}
	pods, err := n.podsAt(ctx, host)
	if err != nil {
		return "", err
	}
	err = fmt.Errorf("no Pod has the address %s, and there is no cluster network; %s", host, advice)
	for i := range pods {
		var local string
		if local, err = n.routePod(&pods[i], int32(port)); err == nil {
			return local, nil
		}
	}
	return "", err
}

// podsAt returns several Pods if they use their node's network.
func (n *Network) podsAt(ctx context.Context, ip string) ([]corev1.Pod, error) {
	list, err := n.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("status.podIP", ip).String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// routePod returns the loopback address that stands for a port of a Pod.
func (n *Network) routePod(pod *corev1.Pod, port int32) (string, error) {
	if err := n.requireProcess(pod); err != nil {
		return "", err
	}
	address, ok := n.Processes.Port(pod.UID, port)
	if !ok {
		return "", fmt.Errorf("the local process (--image) of Pod %s/%s is not running, or does not have port %d; of several replicas, only one has it", pod.Namespace, pod.Name, port)
	}
	return address, nil
}

// requireProcess fails if all of a Pod's containers are simulated.
func (n *Network) requireProcess(pod *corev1.Pod) error {
	var images []string
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if n.Processes != nil && n.Processes.Runs(container.Image) {
			return nil
		}
		images = append(images, container.Image)
	}
	return fmt.Errorf("no process runs in Pod %s/%s (image %s); %s", pod.Namespace, pod.Name, strings.Join(images, ", "), advice)
}
