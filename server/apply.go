package server

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/process"
	"github.com/crdkit/crdkit/internal/live/install"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// operatorTimeout is how long custom resources wait for an operator's process.
const operatorTimeout = time.Minute

// apply waits only where it must, so that a test can start with an operator that
// is not ready. processes is nil without Images.
func apply(ctx context.Context, config *rest.Config, objects []*manifest.Object, processes *process.Runner) error {
	var options install.Options
	if processes != nil && install.NeedsOperator(objects, processes.Runs) {
		options.Wait = operatorTimeout
	}
	return install.Apply(ctx, config, objects, options)
}
