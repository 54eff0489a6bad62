package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/memory"
)

// clusterFlags choose a cluster as kubectl's do.
type clusterFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	qps       float32
}

func addClusterFlags(cmd *cobra.Command) *clusterFlags {
	c := &clusterFlags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	c.rules.MigrationRules = nil // reading a kubeconfig must not write one
	cmd.Flags().StringVar(&c.rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `FILE` for a cluster; see crdkit help cluster-flags for --context and others")
	c.lesserFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = true // they would bury the command's own
		cmd.Flags().AddFlag(flag)
	})
	return c
}

func (c *clusterFlags) lesserFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("cluster", pflag.ContinueOnError)
	flags.Float32Var(&c.qps, "qps", 100, "the maximum requests per second to the cluster; -1 for no limit")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.LongName = "" // it means something else to each command
	names.AuthOverrideFlags.Username.LongName, names.AuthOverrideFlags.Password.LongName = "", ""
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	return flags
}

func newClusterFlagsTopic() *cobra.Command {
	return &cobra.Command{
		Use:   "cluster-flags",
		Short: "The flags that choose a cluster and a user",
		Long:  "Each command that can reach a cluster takes these flags, as well as --kubeconfig:\n\n" + new(clusterFlags).lesserFlags().FlagUsages(),
	}
}

func (c *clusterFlags) loader() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &c.overrides)
}

func (c *clusterFlags) config() (*rest.Config, error) {
	config, err := c.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no cluster to talk to: set KUBECONFIG, or pass --kubeconfig")
	}
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = c.qps, max(int(c.qps), 1)
	return config, nil
}

// clusterRun is what a command on a cluster starts from.
type clusterRun struct {
	*live.Cluster
	progress *report.Progress
}

// run connects for a command. A signal cancels it, so that it can clean up.
func (c *clusterFlags) run(command func(context.Context, clusterRun, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		memory.Conserve()
		config, err := c.config()
		if err != nil {
			return err
		}
		r := clusterRun{progress: newProgress()}
		if r.Cluster, err = live.Connect(config); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		defer r.progress.Clear()
		return command(ctx, r, args)
	}
}

// say prints one line, whatever the cluster's text in it holds.
func (r clusterRun) say(line string) {
	r.progress.Clear()
	fmt.Println(report.Printable(line))
}

func (r clusterRun) find(ctx context.Context, names []string, all bool) ([]*live.CRD, error) {
	if all == (len(names) > 0) {
		return nil, errors.New("name some CRDs, or pass --all")
	}
	crds, err := r.Find(ctx, names...)
	if err == nil && len(crds) == 0 {
		err = errors.New("the cluster has no CRDs")
	}
	return crds, err
}

func addAll(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("all", false, "act on all of the cluster's CRDs")
}

func addDryRun(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "dry-run", false, "say what would be done, and change nothing")
}

func ifDry(dryRun bool) string {
	if dryRun {
		return " (dry run)"
	}
	return ""
}
