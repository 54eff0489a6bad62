package cli

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/report"
)

// input is the flags that say what would be applied. check and render share them.
type input struct {
	check.Options
	set []string
}

func (in *input) addFlags(cmd *cobra.Command, previous string) {
	flags := cmd.Flags()
	flags.StringArrayVar(&in.CRDs, "crds", nil, "file or folder of CRDs at `PATH` (repeatable)")
	flags.StringVar(&in.Previous, "previous", "", previous)
	flags.BoolVar(&in.NoBuild, "no-build", false, "read files as they are; do not render kustomizations, charts, or Flux and Argo CD apps")
	flags.BoolVar(&in.Fetch, "fetch", false, "download remote charts, bases and sources, and keep them in the user's cache")
	flags.StringArrayVar(&in.Repositories, "repository", nil, "a `URL` by which Flux or Argo CD refers to this repository; the default is its git remotes (repeatable)")
	flags.StringArrayVar(&in.Values, "values", nil, "render the charts given as arguments with the values in `FILE`, instead of each of their own sets of values (repeatable)")
	flags.StringArrayVar(&in.set, "set", nil, "a Flux postBuild variable, as `NAME=VALUE` (repeatable)")
	flags.BoolVar(&in.LenientVariables, "lenient-variables", false, "treat a Flux variable that has no value as empty, as Flux did before 2.9")
	flags.StringVarP(&in.Namespace, "namespace", "n", "default", "`NAMESPACE` for objects that do not set one")
	flags.StringSliceVar(&in.Skip, "skip", nil, "leave out a `KIND`, Kind.group or apiVersion/Kind (repeatable, or with commas)")
	flags.StringArrayVar(&in.Exclude, "exclude", nil, "leave out files and folders that match `GLOB` (repeatable)")
	addKubernetesVersion(cmd, &in.KubernetesVersion)
	addFeatureFlags(cmd, &in.FeatureGates, &in.RuntimeConfig)
}

// load fills in the flags that were not given from crdkit.yaml.
func (in *input) load(cmd *cobra.Command) (err error) {
	if in.Variables, err = config.ParseVariables(in.set); err != nil {
		return err
	}
	// The file overrides a flag's default, but not a flag that is given, even if that is false or empty.
	in.Namespace, in.KubernetesVersion = ifGiven(cmd, "namespace", in.Namespace), ifGiven(cmd, "kubernetes-version", in.KubernetesVersion)
	given := map[pflag.Value]string{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if kind := flag.Value.Type(); kind == "bool" || kind == "string" {
			given[flag.Value] = flag.Value.String()
		}
	})
	if in.Options, err = check.LoadOptions(nil, in.Options); err != nil {
		return err
	}
	for value, text := range given {
		if err := value.Set(text); err != nil {
			return err
		}
	}
	in.Stdin = os.Stdin
	return nil
}

func ifGiven(cmd *cobra.Command, flag, value string) string {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return ""
}

// showDownloads takes the bar away whenever no download is left, since output may come next.
func showDownloads(progress *report.Progress) func(done, total int64) {
	return func(done, total int64) {
		if done < total {
			progress.Set(done, total)
		} else {
			progress.Clear()
		}
	}
}
