package dryrun

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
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
	"NamespaceLifecycle", // comes down to checkNamespace
	"NodeDeclaredFeatureValidator",
	"PersistentVolumeClaimResize",
	"PodResizeValidator",
	"PodTopologyLabels",
	"Priority",
	"ResourceQuota",
	"RuntimeClass",
	"ServiceAccount",
	"ValidatingAdmissionPolicy", // see Enforce
	"ValidatingAdmissionWebhook",
}

func (s *Server) newAdmission() (admission.Interface, error) {
	// Plugins insist on a client, but use it only when a cache misses.
	client := new(kubernetes.Clientset)
	caches := informers.NewSharedInformerFactory(client, 0)
	caches.InformerFor(&corev1.Namespace{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		return filledInformer{indexer: s.namespaces}
	})
	initialize := initializer.New(client, nil, caches, administrator, utilfeature.DefaultFeatureGate, release.Effective(), nil, nil)

	plugins := admission.NewPlugins()
	options.RegisterAllAdmissionPlugins(plugins)
	off := options.DefaultOffAdmissionPlugins().Insert(needsOtherObjects...)
	var chain []admission.Interface
	for _, name := range options.AllOrderedPlugins {
		if off.Has(name) {
			continue
		}
		plugin, err := plugins.InitPlugin(name, nil, initialize)
		if err != nil {
			return nil, err
		}
		chain = append(chain, plugin)
	}
	return admission.NewChainHandler(chain...), nil
}
