package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// clusterFlags choose a cluster as kubectl's do.
type clusterFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
}

func addClusterFlags(cmd *cobra.Command) *clusterFlags {
	c := &clusterFlags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	c.rules.MigrationRules = nil // reading a kubeconfig must not write one
	cmd.Flags().StringVar(&c.rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `FILE` for a cluster")
	cmd.Flags().StringVar(&c.overrides.CurrentContext, "context", "", "the kubeconfig's `CONTEXT` to use")
	return c
}

func (c *clusterFlags) config() (*rest.Config, error) {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &c.overrides).ClientConfig()
}
