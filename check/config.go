package check

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	cliflag "k8s.io/component-base/cli/flag"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// LoadOptions returns the options that the crdkit command would use. Each field of given
// that is not set comes from the nearest crdkit.yaml, and the vendored CRDs are added.
// The search begins at the top of fsys or, if that is nil, in the working folder.
func LoadOptions(fsys fs.FS, given Options) (Options, error) {
	source := files.FromFS(fsys)
	file, err := config.FindIn(source)
	if err != nil {
		return Options{}, err
	}
	lock, err := file.ReadLock(source)
	if err != nil {
		return Options{}, err
	}
	o, c := given, file.Check
	o.KubernetesVersion = cmp.Or(o.KubernetesVersion, file.KubernetesVersion)
	o.Previous, o.Namespace = cmp.Or(o.Previous, c.Previous), cmp.Or(o.Namespace, c.Namespace)
	o.NoBuild, o.ServerSide, o.Policies = o.NoBuild || c.NoBuild, o.ServerSide || c.ServerSide, o.Policies || c.Policies
	o.LenientVariables, o.Fetch, o.Changed = o.LenientVariables || c.LenientVariables, o.Fetch || c.Fetch, o.Changed || c.Changed
	for list, configured := range map[*[]string]config.List{
		&o.CRDs: c.CRDs, &o.SchemaLocations: c.SchemaLocation, &o.Skip: c.Skip, &o.Exclude: c.Exclude,
		&o.IgnoreFields: c.IgnoreField, &o.Repositories: c.Repository, &o.Values: c.Values,
	} {
		if len(*list) == 0 {
			*list = configured
		}
	}
	if o.Rules == nil {
		o.Rules = file.Rules
	}
	if o.Waivers == nil {
		o.Waivers = file.Waivers
	}
	var gatesErr, apisErr error
	if len(o.FeatureGates) == 0 && len(c.FeatureGates) > 0 {
		o.FeatureGates = nil
		gatesErr = cliflag.NewMapStringBool(&o.FeatureGates).Set(strings.Join(c.FeatureGates, ","))
	}
	if len(o.RuntimeConfig) == 0 && len(c.RuntimeConfig) > 0 {
		o.RuntimeConfig = map[string]string{}
		apisErr = (*cliflag.ConfigurationMap)(&o.RuntimeConfig).Set(strings.Join(c.RuntimeConfig, ","))
	}
	if len(o.Variables) == 0 {
		o.Variables, err = config.ParseVariables(c.Set)
	}
	if err := errors.Join(err, gatesErr, apisErr); err != nil {
		return Options{}, fmt.Errorf("%s: %w", config.FileName, err)
	}
	o.CRDs = slices.Concat(o.CRDs, file.VendoredFiles(lock))
	if len(file.Vendor) > 0 {
		o.Exclude = append(slices.Clip(o.Exclude), file.Glob("schemas/*/crds"))
	}
	return o, nil
}
