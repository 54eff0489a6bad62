// Package helm renders Helm charts in process, with Helm's own engine. Helm's
// package action would link all of kubectl, so this follows its install step by step.
package helm

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Release is a chart, and all that it is rendered with.
type Release struct {
	// Files holds the chart. Chart is the path of its folder or archive there.
	Files files.Source `json:"-"`
	Chart string

	// Name is the release's. An empty Namespace is the check's default one.
	Name, Namespace string
	// Values are the user's, merged as the deployer merges them. They are not changed.
	Values map[string]any
	// Sources say where the Values were written. Later ones outrank earlier ones.
	Sources []ValueSource `json:"-"`
	// DefaultsFrom, if set, takes the place of the chart's values.yaml. They are names within the chart.
	DefaultsFrom []string
	// ValuesIncomplete, when not empty, says which values are missing. Errors may then be ours alone.
	ValuesIncomplete string
	// Standalone is for a chart that no app uses. If it asks for values, that is no error.
	Standalone bool

	SkipCRDs, SkipHooks, SkipTests, SkipSchema bool
	// KubeVersion replaces the cluster's, and APIVersions add to its own.
	KubeVersion string
	APIVersions []string

	// Declared is where the release names its chart. An error that has no better place is reported there.
	Declared manifest.Node `json:"-"`
}

// ValueSource is one place where values are written.
type ValueSource struct {
	// Node is a map of values or, with a Path, the one value at that path.
	Node manifest.Node
	Path []string
}

// Render returns what installing a release would send. The Result has Helm as its Deployer.
func Render(ctx context.Context, env *app.Env, release Release) (app.Result, error) {
	loaded, result, err := load(ctx, env, release)
	if loaded == nil || err != nil {
		return result, err
	}
	in := &install{Release: release, loaded: loaded}
	if in.Namespace == "" {
		in.Namespace = env.DefaultNamespace()
	}
	if in.capabilities, err = capabilitiesFor(ctx, env, in); err != nil {
		return app.Result{}, err
	}
	settings, err := json.Marshal([]any{in.Release, in.capabilities})
	if err != nil {
		return app.Result{}, err
	}
	out, err := app.Cached(env, release.Files, fmt.Sprintf("%x %s", loaded.digest, settings), func(files.Source) (*output, error) {
		out := in.run(ctx, in.Values)
		return out, ctx.Err()
	})
	if err != nil {
		return app.Result{}, err
	}
	return explain(ctx, env, in, out), nil
}
