// Package discovery tells a workspace what the cluster serves, which charts may ask.
package discovery

import (
	"context"
	"fmt"
	"sync"

	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Prepare finds the CRDs of some paths, as workspace.SkimCRDs does, and tells options what a server that has them serves.
func Prepare(ctx context.Context, options *workspace.Options, server *dryrun.Server, paths []string, keep bool) (workspace.Skimmed, error) {
	describe(ctx, &options.Settings, server, nil, nil)
	given, err := workspace.SkimCRDs(ctx, paths, *options, keep)
	if err != nil {
		return given, fmt.Errorf("reading CRDs: %w", err)
	}
	var table *memo.Table
	if keep && options.Cache != nil {
		table = &options.Cache.Table
	}
	describe(ctx, &options.Settings, server, given.CRDs, table)
	return given, nil
}

// describe gives settings the version and the APIs of a server on which some CRDs are installed.
// The APIs are worked out when they are first asked for.
func describe(ctx context.Context, settings *app.Settings, server *dryrun.Server, crds []workspace.SkimmedCRD, table *memo.Table) {
	settings.KubernetesVersion = release.GitVersion(server.Release())
	served := sync.OnceValues(func() ([]string, error) {
		apis, err := server.APIVersions(ctx)
		for _, crd := range crds {
			apis = append(apis, memo.Do(table, memo.KeyOf("served", crd.Digest, crd.Origin, crd.Defines), func() []string {
				content, _ := crd.Content() // a broken one serves nothing, and is reported when its kind is used
				return manifest.ServedAPIs(content)
			})...)
		}
		return apis, err
	})
	settings.Discover = func(context.Context) ([]string, error) { return served() }
}
