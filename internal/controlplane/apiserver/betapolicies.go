package apiserver

import (
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/features"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	betainformers "k8s.io/client-go/informers/admissionregistration/v1beta1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

// readMutatingPoliciesFromBeta lets the MutatingAdmissionPolicy plugin work on releases
// before 1.36. Its code watches v1, which those do not serve, so it would never be ready.
func (g *genericConfig) readMutatingPoliciesFromBeta() {
	_, stableSince := new(admissionv1.MutatingAdmissionPolicy).APILifecycleIntroduced()
	if int(g.EffectiveVersion.EmulationVersion().Minor()) >= stableSince || !utilfeature.DefaultFeatureGate.Enabled(features.MutatingAdmissionPolicy) {
		return
	}
	for stable, newInformer := range map[runtime.Object]func(kubernetes.Interface, time.Duration, cache.Indexers) cache.SharedIndexInformer{
		new(admissionv1.MutatingAdmissionPolicy):        betainformers.NewMutatingAdmissionPolicyInformer,
		new(admissionv1.MutatingAdmissionPolicyBinding): betainformers.NewMutatingAdmissionPolicyBindingInformer,
	} {
		g.informers.InformerFor(stable, func(client kubernetes.Interface, resync time.Duration) cache.SharedIndexInformer {
			return convertingInformer{newInformer(client, resync, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})}
		})
	}
}

// convertingInformer caches v1 objects, whichever version it watches.
type convertingInformer struct{ cache.SharedIndexInformer }

// SetTransform is called by the factory, with the transform that all informers share.
func (c convertingInformer) SetTransform(shared cache.TransformFunc) error {
	return c.SharedIndexInformer.SetTransform(func(watched any) (any, error) {
		object, ok := watched.(runtime.Object)
		if !ok {
			return watched, nil
		}
		internal, err := legacyscheme.Scheme.ConvertToVersion(object, runtime.InternalGroupVersioner)
		if err != nil {
			return nil, err
		}
		stable, err := legacyscheme.Scheme.ConvertToVersion(internal, admissionv1.SchemeGroupVersion)
		if err != nil {
			return nil, err
		}
		return shared(stable)
	})
}
