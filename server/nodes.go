package server

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/controlplane/controllers"
	"github.com/crdkit/crdkit/internal/controlplane/nodes"
)

func controllerOptions(k keys, simulated nodes.Options) controllers.Options {
	if simulated.Count == 0 {
		return controllers.Options{}
	}
	return controllers.Options{
		Workloads: true, Kubelet: controllers.SimulatedKubelet(simulated),
		RootCA: k.Authority.Cert, SigningCert: k.Authority.Cert, SigningKey: k.Authority.Key, TokenKey: k.Tokens,
	}
}

// awaitNodes also returns if the server fails, whose cause Close then gives.
func (s *Server) awaitNodes(ctx context.Context, config *rest.Config, count int) error {
	if count == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ended, cancel)()
	return controllers.AwaitNodes(ctx, config, count)
}
