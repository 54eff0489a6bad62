package controllers

import (
	"context"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/crdkit/crdkit/internal/controlplane/nodes"
)

// SimulatedKubelet is for Options.Kubelet.
func SimulatedKubelet(options nodes.Options) func(context.Context, kubernetes.Interface, informers.SharedInformerFactory) (func(context.Context), error) {
	return func(_ context.Context, client kubernetes.Interface, shared informers.SharedInformerFactory) (func(context.Context), error) {
		kubelet, err := nodes.New(client, shared, options)
		return kubelet.Run, err
	}
}
