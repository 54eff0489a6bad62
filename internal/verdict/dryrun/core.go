package dryrun

import (
	"errors"
	"maps"
	"net"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	genericserver "k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/kubernetes/pkg/apis/core"
	kubeletclient "k8s.io/kubernetes/pkg/kubelet/client"
	"k8s.io/kubernetes/pkg/registry/core/componentstatus"
	endpointsstore "k8s.io/kubernetes/pkg/registry/core/endpoint/storage"
	limitrangestore "k8s.io/kubernetes/pkg/registry/core/limitrange/storage"
	nodestore "k8s.io/kubernetes/pkg/registry/core/node/storage"
	volumestore "k8s.io/kubernetes/pkg/registry/core/persistentvolume/storage"
	claimstore "k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim/storage"
	podstore "k8s.io/kubernetes/pkg/registry/core/pod/storage"
	podtemplatestore "k8s.io/kubernetes/pkg/registry/core/podtemplate/storage"
	controllerstore "k8s.io/kubernetes/pkg/registry/core/replicationcontroller/storage"
	corerest "k8s.io/kubernetes/pkg/registry/core/rest"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
	servicestore "k8s.io/kubernetes/pkg/registry/core/service/storage"
	serviceaccountstore "k8s.io/kubernetes/pkg/registry/core/serviceaccount/storage"
)

// coreProvider assembles the core group from upstream's storage, since
// upstream's own provider needs etcd for its allocators.
type coreProvider struct{}

func (coreProvider) GroupName() string { return core.GroupName }

func (coreProvider) NewRESTStorage(enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (genericserver.APIGroupInfo, error) {
	group, err := new(corerest.GenericConfig).NewRESTStorage(enabled, options)
	if err != nil {
		return group, err
	}
	if !enabled.AnyResourceForGroupEnabled(core.GroupName) {
		return genericserver.APIGroupInfo{}, nil
	}
	nodePorts, portErr := portallocator.NewInMemory(defaultNodePorts)
	pods, podErr := podstore.NewStorage(options, nil, nil, nil, administrator)
	nodes, nodeErr := nodestore.NewStorage(options, kubeletclient.KubeletClientConfig{}, nil)
	controllers, controllerErr := controllerstore.NewStorage(options)
	if err := errors.Join(portErr, podErr, nodeErr, controllerErr); err != nil {
		return group, err
	}
	storage := group.VersionedResourcesStorageMap["v1"]
	storage["pods"], storage["bindings"] = pods.Pod, pods.LegacyBinding
	storage["nodes"], storage["replicationcontrollers"] = nodes.Node, controllers.Controller
	storage["componentstatuses"] = componentstatus.NewStorage(nil)
	// These subresources are here only for their kinds, which discovery lists.
	storage["pods/attach"], storage["pods/exec"], storage["pods/portforward"] = pods.Attach, pods.Exec, pods.PortForward
	storage["pods/proxy"], storage["pods/eviction"], storage["nodes/proxy"] = pods.Proxy, pods.Eviction, nodes.Proxy
	storage["replicationcontrollers/scale"], storage["serviceaccounts/token"] = controllers.Scale, new(serviceaccountstore.TokenREST)
	var errs [6]error
	storage["endpoints"], errs[0] = endpointsstore.NewREST(options)
	storage["limitranges"], errs[1] = limitrangestore.NewREST(options)
	storage["podtemplates"], errs[2] = podtemplatestore.NewREST(options)
	storage["persistentvolumes"], _, errs[3] = volumestore.NewREST(options)
	storage["persistentvolumeclaims"], _, errs[4] = claimstore.NewREST(options)
	storage["services"], _, storage["services/proxy"], errs[5] = servicestore.NewREST(options, core.IPv4Protocol, dualStack, nodePorts, nil, pods.Pod, nil)
	maps.DeleteFunc(storage, func(name string, _ rest.Storage) bool {
		name, _, _ = strings.Cut(name, "/")
		return !enabled.ResourceEnabled(corev1.SchemeGroupVersion.WithResource(name))
	})
	return group, errors.Join(errs[:]...)
}

var (
	defaultNodePorts = utilnet.PortRange{Base: 30000, Size: 2768}

	dualStack = map[core.IPFamily]ipallocator.Interface{
		core.IPv4Protocol: anyAddress{next: net.IPv4(10, 96, 0, 0)},
		core.IPv6Protocol: anyAddress{next: net.ParseIP("fd00::")},
	}
)

// anyAddress is a service range that holds every address and never fills. It
// has the methods that a dry run calls.
type anyAddress struct {
	ipallocator.Interface
	next net.IP
}

func (a anyAddress) DryRun() ipallocator.Interface { return a }
func (a anyAddress) AllocateNext() (net.IP, error) { return a.next, nil }
func (anyAddress) Allocate(net.IP) error           { return nil }
func (anyAddress) Release(net.IP) error            { return nil }
