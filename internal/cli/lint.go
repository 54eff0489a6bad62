package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/lint"
)

func newLint() *cobra.Command {
	var options lint.Options
	var out output
	cmd := &cobra.Command{
		Use:   "lint [PATH|-]...",
		Short: "Find errors and common pitfalls in CRDs",
		Long: `Find what the API server would refuse in CRDs, and the pitfalls that it accepts.
Other objects in the input are ignored. The exit status is 1 if there are errors,
but not for warnings. The key "rules" in crdkit.yaml sets a rule's level, or turns
it off.`,
		Example: `  crdkit lint config/crd/bases
  helm template --include-crds ./chart | crdkit lint --conventions -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			defer muteKustomize()()
			file, err := config.Find()
			if err != nil {
				return err
			}
			defaultFromConfig(cmd, "kubernetes-version", &options.KubernetesVersion, file.KubernetesVersion)
			writer, err := out.newRuleWriter(file, lint.Rules())
			if err != nil {
				return err
			}
			options.Stdin, options.Levels = os.Stdin, file.Rules
			objects, reviews, err := lint.Run(cmd.Context(), inputPaths(args), options)
			if err != nil {
				return err
			}
			writer.outcome.Reviews = reviews
			if err := writer.write(objects); err != nil {
				return err
			}
			return writer.close()
		},
	}
	cmd.Flags().BoolVar(&options.Conventions, "conventions", false, "also warn where a CRD departs from Kubernetes' API conventions")
	cmd.Flags().StringArrayVar(&options.Exclude, "exclude", nil, "leave out files and folders that match `GLOB` (repeatable)")
	addKubernetesVersion(cmd, &options.KubernetesVersion)
	out.addFlags(cmd)
	out.addAllFlag(cmd)
	return cmd
}
