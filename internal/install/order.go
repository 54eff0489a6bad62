package install

import (
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/crdkit/crdkit/internal/manifest"
)

type stage int

const (
	namespaces stage = iota
	// access also holds what a Pod is refused without.
	access
	builtIn
	// admission could refuse the others.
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
