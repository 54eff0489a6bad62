package crdsource

import "github.com/crdkit/crdkit/internal/system/child"

// isolatedEnvironment lets a program reach only the kubeconfig's cluster, and not
// the user's or the one that a CI job's Pod runs in.
func isolatedEnvironment(kubeconfig string) []string {
	return append(child.EnvironmentWithout("KUBERNETES_SERVICE_", "KUBERNETES_MASTER=", "HELM_KUBE", "HELM_NAMESPACE="),
		"KUBECONFIG="+kubeconfig)
}
