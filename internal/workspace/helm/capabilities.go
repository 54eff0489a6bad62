package helm

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/crdkit/crdkit/internal/workspace/app"
)

// capabilitiesFor returns what an install learns from discovery.
func capabilitiesFor(ctx context.Context, env *app.Env, in *install) (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if version, err := common.ParseKubeVersion(cmp.Or(in.KubeVersion, env.KubernetesVersion)); err == nil {
		capabilities.KubeVersion = *version
	}
	capabilities.HelmVersion.Version = cmp.Or(helmVersion(), capabilities.HelmVersion.Version)
	values := fmt.Sprint(in.Values)
	mentions := func(text string) bool { return strings.Contains(values, text) || in.loaded.mentions(text) }
	// Discovery is costly, and a new CRD would have the chart rendered again.
	if !mentions("APIVersions") {
		return capabilities, nil
	}
	if env.Discover != nil {
		served, err := env.Discover(ctx)
		if err != nil {
			return nil, err
		}
		capabilities.APIVersions = served
	}
	custom := env.CustomAPIs(ctx, env.App)
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, custom, in.APIVersions)
	env.RenderAgainIf(func(ctx context.Context) bool {
		groups := map[string]bool{}
		for _, api := range env.CustomAPIs(ctx, env.App) {
			group, _, _ := strings.Cut(api, "/")
			if _, known := slices.BinarySearch(custom, api); !known && !groups[group] && !capabilities.APIVersions.Has(api) {
				if groups[group] = true; mentions(group) {
					return true
				}
			}
		}
		return false
	})
	return capabilities, nil
}

// helmVersion is that of the linked module. Helm's own variable is set only in its releases.
var helmVersion = sync.OnceValue(func() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "helm.sh/helm/v4" {
				return module.Version
			}
		}
	}
	return ""
})
