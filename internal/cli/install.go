package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/live/install"
	"github.com/crdkit/crdkit/internal/live/upgrade"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func newInstall() *cobra.Command {
	var options install.Options
	var force, wait bool
	cmd := &cobra.Command{
		Use:   "install PATH...",
		Short: "Apply manifests in dependency order, and upgrade CRDs safely",
		Long: `Apply manifests by server-side apply, in this order: CRDs, namespaces and RBAC,
the other built-in objects and, once the Deployments are Available, custom
resources.

If a CRD change is breaking, or would make an object in the cluster invalid,
nothing is written. Nothing is ever deleted.`,
		Example: `  crdkit install deploy/
  helm show crds ./chart | crdkit install --dry-run -`,
		Args: arguments(cobra.MinimumNArgs(1)),
	}
	cluster := addClusterFlags(cmd)
	cmd.RunE = cluster.run(func(ctx context.Context, r clusterRun, paths []string) error {
		objects, err := install.Read(ctx, paths, cmd.InOrStdin())
		if err != nil {
			return err
		}
		changes, err := upgrade.Examine(ctx, r.Cluster, objects)
		if err != nil {
			return err
		}
		if err := showChanges(changes); errors.Is(err, foundErrors) && !force {
			r.say("nothing was applied; pass --force to apply it anyway")
			return err
		} else if err != nil && !errors.Is(err, foundErrors) {
			return err
		}
		if options.Namespace, _, err = cluster.loader().Namespace(); err != nil {
			return err
		}
		if !wait {
			options.Wait = 0
		}
		options.Say = func(object *manifest.Object, outcome string) {
			r.say(fmt.Sprintf("%s %s %s%s", object.Kind, object.Name, outcome, ifDry(options.DryRun)))
		}
		return install.Apply(ctx, r.Config, objects, options)
	})
	flags := cmd.Flags()
	flags.StringVarP(&cluster.overrides.Context.Namespace, "namespace", "n", "", "`NAMESPACE` for objects that do not set one")
	flags.BoolVar(&force, "force", false, "apply breaking changes too")
	flags.BoolVar(&wait, "wait", true, "wait for Deployments before custom resources are applied")
	flags.DurationVar(&options.Wait, "timeout", 5*time.Minute, "how long to wait for Deployments, and for a CRD that they install")
	addDryRun(cmd, &options.DryRun)
	return cmd
}

// showChanges returns foundErrors if any change is breaking.
func showChanges(changes []report.Object) error {
	file, err := config.Find()
	if err != nil {
		return err
	}
	writer, err := (&output{format: "text"}).newRuleWriter(file, nil)
	if err != nil || !slices.ContainsFunc(changes, func(o report.Object) bool { return len(file.Rules.Apply(o, false).Findings) > 0 }) {
		return err
	}
	if err := writer.write(changes); err != nil {
		return err
	}
	return writer.close()
}
