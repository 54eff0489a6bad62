package dryrun

import (
	"context"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/kubernetes/pkg/kubeapiserver/options"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"

	"github.com/crdkit/crdkit/internal/release"
)

// pluginsNeedingCluster are the default plugins that decide by looking up objects
// which an offline check does not have. All other defaults run.
var pluginsNeedingCluster = []string{
	"DefaultIngressClass",
	"DefaultStorageClass",
	"MutatingAdmissionWebhook",
	"NamespaceLifecycle", // see checkNamespace
	"NodeDeclaredFeatureValidator",
	"PersistentVolumeClaimResize",
	"PodResizeValidator",
	"PodTopologyLabels",
	"ResourceQuota",
	"ServiceAccount", // see checkPod
	"ValidatingAdmissionWebhook",
}

// clusterPlugin has the place of one of upstream's plugins in the chain, and runs it over
// the objects of the write's own cluster. Either function may be nil.
type clusterPlugin struct {
	admit    func(*write, context.Context, admission.Attributes) error
	validate func(*write, context.Context, admission.Attributes)
}

func (clusterPlugin) Handles(admission.Operation) bool { return true }

func (p clusterPlugin) Admit(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	if p.admit == nil {
		return nil
	}
	return p.admit(writeOf(ctx), ctx, attributes)
}

func (p clusterPlugin) Validate(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	if p.validate != nil {
		p.validate(writeOf(ctx), ctx, attributes)
	}
	return nil
}

// plugins are the admission plugins that a server and its forks share.
type plugins struct {
	// mutating and validating are in the server's order.
	mutating   admission.MutationInterface
	validating []admission.ValidationInterface

	// emptyCaches never run. A plugin that misses an object in its cache asks the client.
	emptyCaches      informers.SharedInformerFactory
	systemPriorities *priorityClasses
	runtimeClass     *runtimeclass.RuntimeClass
}

func newPlugins() (_ *plugins, err error) {
	client := new(admissionClient)
	p := &plugins{emptyCaches: informers.NewSharedInformerFactory(client, 0), runtimeClass: runtimeclass.NewRuntimeClass()}
	initialize := initializer.New(client, nil, p.emptyCaches, administrator, utilfeature.DefaultFeatureGate, release.Effective(), nil, nil)
	initialize.Initialize(p.runtimeClass)
	perCluster := map[string]admission.Interface{
		"LimitRanger":               clusterPlugin{(*write).addDefaultLimits, (*write).checkLimits},
		"Priority":                  clusterPlugin{(*write).admitPriority, (*write).checkDefaultPriority},
		"RuntimeClass":              clusterPlugin{admit: (*write).admitRuntimeClass},
		"MutatingAdmissionPolicy":   clusterPlugin{admit: (*write).runMutatingPolicies},
		"ValidatingAdmissionPolicy": clusterPlugin{validate: (*write).runValidatingPolicies},
	}

	registry := admission.NewPlugins()
	options.RegisterAllAdmissionPlugins(registry)
	off := options.DefaultOffAdmissionPlugins().Insert(pluginsNeedingCluster...)
	var chain []admission.Interface
	for _, name := range options.AllOrderedPlugins {
		plugin, ok := perCluster[name]
		if !ok {
			if off.Has(name) {
				continue
			}
			if plugin, err = registry.InitPlugin(name, nil, initialize); err != nil {
				return nil, err
			}
		}
		chain = append(chain, plugin)
		if validator, ok := plugin.(admission.ValidationInterface); ok {
			p.validating = append(p.validating, validator)
		}
	}
	p.mutating = admission.NewChainHandler(chain...)
	p.systemPriorities, err = newPriorityClasses(nil)
	return p, err
}

// admit runs mutating admission. As on the server, it runs once more if a policy changed the object.
func (w *write) admit(ctx context.Context, attributes admission.Attributes) error {
	err := w.plugins.mutating.Admit(ctx, attributes, w.interfaces)
	if again := attributes.GetReinvocationContext(); err == nil && again.ShouldReinvoke() {
		w.mutated = true
		again.SetIsReinvoke()
		err = w.plugins.mutating.Admit(ctx, attributes, w.interfaces)
	}
	return err
}
