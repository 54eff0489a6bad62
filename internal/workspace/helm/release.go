// Package helm renders Helm charts in process, with Helm's own engine. Helm's
// package action would link all of kubectl, so this follows its install step by step.
package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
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
	// Sources say where the Values were written. Later ones override earlier ones.
	Sources []ValueSource `json:"-"`
	// DefaultsFrom, if set, takes the place of the chart's values.yaml. They are names within the chart.
	DefaultsFrom []string
	// Defaults does the same for values from outside the chart, which are written in DefaultSources.
	Defaults       map[string]any
	DefaultSources []ValueSource `json:"-"`
	// IgnoreMissingDefaults skips those that the chart lacks.
	IgnoreMissingDefaults bool
	// ValuesIncomplete, when not empty, says which values are missing. Errors may then be ours alone.
	ValuesIncomplete string
	// Standalone is for a chart that no app uses. If it asks for values, that is no error.
	Standalone bool
	// ValuesComplete is for a Standalone chart with values that are meant to be enough, such as those in ci/.
	ValuesComplete bool

	SkipCRDs, SkipHooks, SkipTests, SkipSchema bool
	// KubeVersion replaces the cluster's, and APIVersions add to its own.
	KubeVersion string
	APIVersions []string

	// Declared is where the release names its chart. An error that has no better position is reported there.
	Declared manifest.Node `json:"-"`

	// ValuesFiles are the real paths that AddValuesFile was given.
	ValuesFiles []string `json:"-"`
}

// ValueSource is one place where values are written.
type ValueSource struct {
	// Node is a map of values or, with a Path, the one value at that path.
	Node manifest.Node
	Path []string
}

// Render returns what installing a release would send. The Result has Helm as its Deployer.
func Render(ctx context.Context, env *app.Env, release Release) (app.Result, error) {
	if env.NoCharts {
		return app.Result{Missing: []string{"it is a Helm chart"}, Hint: "install it with helm, or apply what crdkit render prints"}, nil
	}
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
		in.analyze(ctx, out)
		return out, ctx.Err()
	})
	if err != nil {
		return app.Result{}, err
	}
	if why := in.asUnavailable(ctx, out); why.Missing != nil {
		why.Secrets = out.secrets
		return why, nil
	}
	for _, d := range out.documents {
		if real := loaded.written[out.files[d.template]]; real != "" {
			env.Use(real) // until now, crds/ counted as loose files
		}
	}
	result = explain(ctx, env, in, out)
	result.Deployer, result.Notes = Deployer{in.Name, in.Namespace}, append(result.Notes, out.notes...)
	if in.ValuesIncomplete != "" && !slices.Contains(result.Missing, in.ValuesIncomplete) {
		result.Missing = append(result.Missing, in.ValuesIncomplete)
		result.Uncertain = func(int) bool { return true }
	}
	return result, nil
}

// asUnavailable returns the Result of a run whose failure is no error, since a real install may have what this one lacks.
func (in *install) asUnavailable(ctx context.Context, out *output) app.Result {
	refused, _ := errors.AsType[*schemaError](out.failure)
	_, isBroken := errors.AsType[*fileError](out.failure)
	switch {
	case out.failure == nil || IsLimit(out.failure) || isBroken || out.step == loading:
		return app.Result{}
	case out.step == checkingVersion && in.Standalone:
		why := fmt.Sprintf("its kubeVersion, %s, does not allow %s", in.loaded.parsed.Metadata.KubeVersion, in.capabilities.KubeVersion.Version)
		return app.Unavailable(why)
	case out.step == checkingVersion:
		return app.Result{}
	case in.ValuesIncomplete != "":
		return app.Unavailable(in.ValuesIncomplete)
	case !in.Standalone:
		return app.Result{}
	}
	needs := app.Result{Hint: "pass the chart as an argument, and its values with --values"}
	switch {
	case refused != nil && !slices.ContainsFunc(refused.violations, func(v violation) bool { return isSet(in.Values, v.path) && !v.missing }):
		var paths []string
		for _, v := range refused.violations {
			if v.missing {
				paths = append(paths, v.String())
			} else {
				paths = append(paths, strings.Join(v.path, ".")) // the message may quote a secret
			}
		}
		needs.Missing = []string{"its schema asks for values (" + report.FirstFew(paths, 3) + ")"}
	case out.asked != nil && len(in.Values) > 0:
		needs.Missing = []string{"it asks for more values"} // the message may quote a secret
	case out.asked != nil:
		first, _, _ := strings.Cut(strings.TrimSpace(out.secrets.Hide(*out.asked, report.WordLength)), "\n")
		needs.Missing = []string{fmt.Sprintf("it asks for values (%.200s)", first)}
	default:
		expression, ok := usesMissingValue(out)
		if !ok {
			return app.Result{}
		}
		needs.Missing = []string{fmt.Sprintf("it uses a value that is not set (%.200s)", out.secrets.Hide(expression, report.WordLength))}
	}
	// Values that are meant to be enough cause an error, unless the chart asks for the same without them, or asks the cluster.
	if in.ValuesComplete && !in.asksCluster(out) {
		if own := in.run(ctx, nil).failure; own == nil || own.Error() != out.failure.Error() {
			return app.Result{}
		}
	}
	return needs
}

// asksCluster reports whether a template that the failure names depends on what the cluster has.
func (in *install) asksCluster(out *output) bool {
	for template, name := range out.files {
		if file := in.loaded.file(name); file != nil && strings.Contains(out.failure.Error(), template+":") && readsCluster().Match(file.Data) {
			return true
		}
	}
	return false
}

var readsCluster = lazyregexp.New(`\.APIVersions\b|\blookup\b`)

// isSet reports whether values decide what is at a path.
func isSet(values map[string]any, path []string) bool {
	if len(path) == 0 {
		return len(values) > 0
	}
	value, ok := values[path[0]]
	if inner, isMap := value.(map[string]any); isMap && len(path) > 1 {
		return isSet(inner, path[1:])
	}
	return ok
}
