// Package discovery tells a workspace what the cluster serves, which charts may ask.
package discovery

import (
	"context"
	"sync"

	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Describe gives settings the version and the APIs of a server on which some CRDs are installed.
// The APIs are worked out when they are first asked for.
func Describe(ctx context.Context, settings *app.Settings, server *dryrun.Server, crds []workspace.SkimmedCRD) {
	settings.KubernetesVersion = release.GitVersion(server.Release())
	served := sync.OnceValues(func() ([]string, error) {
		apis, err := server.APIVersions(ctx)
		for _, crd := range crds {
			content, _ := crd.Content() // a broken one serves nothing, and is reported when its kind is used
			apis = append(apis, manifest.ServedAPIs(content)...)
		}
		return apis, err
	})
	settings.Discover = func(context.Context) ([]string, error) { return served() }
}
