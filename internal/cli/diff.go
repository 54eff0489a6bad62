package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/crd/diff/against"
)

func newDiff() *cobra.Command {
	var objects against.Options
	out := output{headings: true}
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Find the breaking changes between two sets of CRDs",
		Long: `Find the breaking changes between two sets of CRDs. Each change is breaking (an
error, and exit 1), to review (a warning) or safe (shown with --all).

OLD and NEW are each a file, a folder, - for standard input, git:REF:PATH, or the
word "cluster". With that, only the CRDs in the other side's API groups are compared.`,
		Example: `  crdkit diff git:main:config/crd/bases config/crd/bases -o markdown
  crdkit diff cluster crds/ --against deploy/`,
		Args: arguments(cobra.ExactArgs(2)),
	}
	cluster := addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(args, "cluster") { // a cluster's login plugin may prompt on standard error
			defer muteKustomize()()
		}
		file, err := config.Find()
		if err != nil {
			return err
		}
		defaultFromConfig(cmd, "kubernetes-version", &objects.KubernetesVersion, file.KubernetesVersion)
		writer, err := out.newRuleWriter(file, diff.Rules())
		if err != nil {
			return err
		}
		var sides crdfile.Sides
		defer sides.Close()
		if err := sides.Read(cmd.Context(), args[0], args[1], os.Stdin, cluster.config); err != nil {
			return err
		}
		findings := diff.Compare(sides.Old, sides.New)
		writer.outcome.Reviews = sides.Reviews
		if len(objects.Paths) > 0 {
			objects.Stdin = os.Stdin
			locked, reviews, err := against.Run(cmd.Context(), sides.Old, sides.New, objects)
			if err != nil {
				return err
			}
			findings, writer.outcome.Reviews = append(findings, locked...), append(sides.Reviews, reviews...)
		}
		if err := writer.write(findings); err != nil {
			return err
		}
		return writer.close()
	}
	cmd.Flags().StringArrayVar(&objects.Paths, "against", nil, "also report the objects at `PATH` that get new errors with the new CRDs (repeatable)")
	addKubernetesVersion(cmd, &objects.KubernetesVersion)
	out.addFlags(cmd)
	out.addAllFlag(cmd)
	return cmd
}
