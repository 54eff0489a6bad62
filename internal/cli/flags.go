package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/crdkit/crdkit/internal/release"
)

// defaultFromConfig gives a flag that was not set its value from crdkit.yaml, if that has one.
func defaultFromConfig[T comparable](cmd *cobra.Command, flag string, value *T, configured T) {
	if !cmd.Flags().Changed(flag) {
		*value = cmp.Or(configured, *value)
	}
}

func addKubernetesVersion(cmd *cobra.Command, value *string) {
	cmd.Flags().StringVar(value, "kubernetes-version", release.Newest, "Kubernetes `RELEASE` to behave as, from "+release.Oldest+" to "+release.Newest)
}

// addFeatureFlags adds kube-apiserver's own flags for features and APIs.
func addFeatureFlags(cmd *cobra.Command, gates *map[string]bool, runtimeConfig *map[string]string) {
	*runtimeConfig = map[string]string{}
	cmd.Flags().Var(cliflag.NewMapStringBool(gates), "feature-gates", "Kubernetes features to turn on or off, as `Name=true,Other=false`")
	cmd.Flags().Var((*cliflag.ConfigurationMap)(runtimeConfig), "runtime-config", "APIs to turn on or off, as `group/version=true`")
}

// inputPaths defaults to standard input if something is piped in, and else to
// the working folder.
func inputPaths(args []string) []string {
	if len(args) > 0 {
		return args
	}
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice == 0 {
		return []string{"-"}
	}
	return []string{"."}
}
