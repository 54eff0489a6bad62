package crdsource

import "github.com/crdkit/crdkit/internal/system/child"

// confinedTo is an environment that names no cluster but a kubeconfig's, not
// even the one that a CI job's Pod runs in.
func confinedTo(kubeconfig string) []string {
	return append(child.EnvironmentWithout("KUBERNETES_SERVICE_", "KUBERNETES_MASTER=", "HELM_KUBE", "HELM_NAMESPACE="),
		"KUBECONFIG="+kubeconfig)
}
