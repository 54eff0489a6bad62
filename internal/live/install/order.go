package install

import (
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type stage int

const (
	namespaces stage = iota
	// access is RBAC and what Pods refer to: ServiceAccounts, PriorityClasses and RuntimeClasses.
	access
	builtIn
	// admission comes late, because a webhook that is not running yet would refuse other objects.
	admission
	custom
)

func (in installer) stages() []stage {
	if in.Wait == 0 {
		return []stage{namespaces, access, builtIn, custom, admission}
	}
	// Some operators are not ready until they have put a certificate in their webhook configurations.
	return []stage{namespaces, access, builtIn, admission, custom}
}

func stageOf(object *manifest.Object) stage {
	switch group := object.GroupVersionKind().Group; {
	case group == "" && object.Kind == "Namespace":
		return namespaces
	case group == "" && object.Kind == "ServiceAccount", group == "rbac.authorization.k8s.io", group == "scheduling.k8s.io", group == "node.k8s.io":
		return access
	case group == "admissionregistration.k8s.io":
		return admission
	case group == "apiregistration.k8s.io", scheme.Scheme.IsGroupRegistered(group):
		return builtIn
	}
	return custom
}
