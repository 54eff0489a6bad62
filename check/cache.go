package check

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// cache is what a Checker keeps from one check to the next.
type cache struct {
	options string
	server  *dryrun.Server
	// results holds parsed text, builds, compiled CRDs, the server's answers and verdicts.
	results app.Cache

	fetcher *remote.Cache
	// fetchProgress is that of the current check.
	fetchProgress func(done, total int64)
}

func optionsKey(options Options) string {
	options.Stdin, options.Progress, options.FetchProgress = nil, nil, nil
	return fmt.Sprintf("%#v", options)
}

// cachedVerdicts are the verdicts on one document.
type cachedVerdicts struct {
	verdicts []verdict
	// definitions is what definitionsOf gave for them.
	definitions memo.Key
}

// judgeCached is judgeUncached, but reuses the verdicts of an earlier check if nothing that they depend on has changed.
func (r *run) judgeCached(ctx context.Context, document manifest.Document, a *app.App, c *cluster) ([]verdict, error) {
	key := memo.KeyOf(document.File.Path, document.File.Relative, document.Key(), document.Number(), c.context)
	if a != nil {
		key = memo.KeyOf(key, a.Digest, a.Name, a.Namespace, a.Uncertain != nil && a.Uncertain(document.Number()))
	}
	// Any other file may break a reference, clash with a CRD, or take secret values from an object.
	for _, object := range document.SharedObjects() {
		if len(r.references.Check(object)) > 0 || len(r.workspace.SecretsFrom(object)) > 0 {
			return r.judgeUncached(ctx, document, a, c)
		}
		if warnings := r.clusters.warnings[object.Key()]; len(warnings) > 0 {
			key = memo.KeyOf(key, object.Line, warnings)
		}
		if entry := object.Report(); a != nil { // it may be a copy of another file's
			key = memo.KeyOf(key, entry.File, entry.Line)
		}
	}
	table := &r.cache.results.Table
	if cached, ok := memo.Get[cachedVerdicts](table, key); ok && cached.definitions == r.definitionsOf(c, cached.verdicts) {
		for _, v := range cached.verdicts {
			_, _ = memo.Get[cachedAnswer](table, v.answerKey) // keeps it for when another part of the app changes
		}
		return cloneVerdicts(cached.verdicts), nil
	}
	verdicts, err := r.judgeUncached(ctx, document, a, c)
	if err == nil && ctx.Err() == nil && !slices.ContainsFunc(verdicts, func(v verdict) bool { return !r.canCache(v, a) }) {
		memo.Put(table, key, cachedVerdicts{cloneVerdicts(verdicts), r.definitionsOf(c, verdicts)})
	}
	return verdicts, err
}

func (r *run) canCache(v verdict, a *app.App) bool {
	// A JSON Schema may change or appear at any time.
	if v.usedSchemas && len(r.options.SchemaLocations) > 0 {
		return false
	}
	// An app's findings lie in other files, where lines may move although its digest stays.
	return len(v.Findings) == 0 || a == nil
}

// cloneVerdicts keeps the cache apart from the report, which is the caller's.
func cloneVerdicts(verdicts []verdict) []verdict {
	verdicts = slices.Clone(verdicts)
	for i := range verdicts {
		verdicts[i].Findings = slices.Clone(verdicts[i].Findings)
	}
	return verdicts
}

// definitionsOf changes whenever a CRD that bears on the verdicts does.
func (r *run) definitionsOf(c *cluster, verdicts []verdict) (all memo.Key) {
	for _, v := range verdicts {
		// A kind that was not found is compared with all others, and a policy's parameters may be of any.
		if v.answerKey == (memo.Key{}) || r.options.Policies {
			return memo.KeyOf(r.clusters.all, c.all)
		}
		all = memo.KeyOf(all, r.definitionsOfGroup(c, v.APIVersion))
	}
	return all
}

func (r *run) definitionsOfGroup(c *cluster, apiVersion string) memo.Key {
	group := schema.FromAPIVersionAndKind(apiVersion, "").Group
	return memo.KeyOf(r.clusters.groups[group], c.groups[group])
}
