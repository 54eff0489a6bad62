package helm

import (
	"context"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// explain turns a run's output into a Result, with positions.
func explain(_ context.Context, _ *app.Env, in *install, out *output) app.Result {
	if out.failure != nil {
		return app.Failure(in.Declared, out.failure.Error(), "")
	}
	result := app.Result{Origin: origin{in}, Namespace: in.Namespace}
	for _, d := range out.documents {
		result.Documents = append(result.Documents, []byte("# Source: "+d.template+"\n"+d.text+"\n"))
	}
	return result
}

type origin struct{ *install }

// Trace implements manifest.Origin.
func (o origin) Trace(manifest.Node, string) manifest.Node { return o.Declared }
