package helm

import (
	"context"

	"github.com/crdkit/crdkit/internal/workspace/app"
)

// analyze adds what is worth caching with the release's own run.
func (in *install) analyze(ctx context.Context, out *output) {
	out.secrets = in.findSecrets(ctx, out)
	if out.failure == nil {
		out.unused = in.findUnused(ctx, out)
	}
}

// explain turns a run's output into a Result, with positions.
func explain(ctx context.Context, env *app.Env, in *install, out *output) (result app.Result) {
	o := newOrigin(ctx, env, in, out)
	if out.failure != nil {
		result = o.failure()
		result.Secrets = out.secrets
		return result
	}
	result = app.Result{Origin: o, Namespace: in.Namespace, Secrets: out.secrets, Findings: o.unusedFindings(out.unused)}
	for _, d := range out.documents {
		result.Documents = append(result.Documents, d.withSource())
	}
	return result
}
