package dryrun

import (
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/kubeapiserver/options"

	"github.com/crdkit/crdkit/internal/release"
)

// needsOtherObjects are the default plugins that decide by looking up other
// objects, which an offline check does not have. All other defaults run.
var needsOtherObjects = []string{
	"DefaultIngressClass",
	"DefaultStorageClass",
	"LimitRanger",
	"MutatingAdmissionPolicy",
	"MutatingAdmissionWebhook",
	"NamespaceLifecycle", // see checkNamespace
	"NodeDeclaredFeatureValidator",
	"PersistentVolumeClaimResize",
	"PodResizeValidator",
	"PodTopologyLabels",
	"Priority", // see admitPod
	"ResourceQuota",
	"RuntimeClass",              // see admitPod
	"ServiceAccount",            // see admitPod
	"ValidatingAdmissionPolicy", // see Enforce
	"ValidatingAdmissionWebhook",
}

// plugins are the admission plugins that a server and its forks share.
type plugins struct {
	chain    admission.Interface
	priority admission.MutationInterface
}

func newPlugins() (*plugins, error) {
	// The informers never run. A plugin that misses a Namespace in its cache asks the client.
	client := new(admissionClient)
	caches := informers.NewSharedInformerFactory(client, 0)
	initialize := initializer.New(client, nil, caches, administrator, utilfeature.DefaultFeatureGate, release.Effective(), nil, nil)

	registry := admission.NewPlugins()
	options.RegisterAllAdmissionPlugins(registry)
	off := options.DefaultOffAdmissionPlugins().Insert(needsOtherObjects...)
	var chain []admission.Interface
	for _, name := range options.AllOrderedPlugins {
		if off.Has(name) {
			continue
		}
		plugin, err := registry.InitPlugin(name, nil, initialize)
		if err != nil {
			return nil, err
		}
		chain = append(chain, plugin)
	}
	priority, err := newPriorityPlugin(caches)
	return &plugins{admission.NewChainHandler(chain...), priority}, err
}
