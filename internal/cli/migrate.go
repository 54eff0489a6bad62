package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/live/migrate"
	"github.com/crdkit/crdkit/internal/report"
)

func newMigrate() *cobra.Command {
	var options migrate.Options
	cmd := &cobra.Command{
		Use:   "migrate CRD...|--all",
		Short: "Rewrite objects in the storage version, so old versions can be removed",
		Long: `Rewrite every object in its CRD's storage version, remove the managedFields entries
of versions that are not served, and then trim status.storedVersions. If an object
fails it is named, and storedVersions is left alone. It is safe to run again.`,
		Example: "  crdkit migrate databases.data.example.com",
	}
	cluster, all := addClusterFlags(cmd), addAll(cmd)
	cmd.RunE = cluster.run(func(ctx context.Context, r clusterRun, names []string) error {
		crds, err := r.find(ctx, names, *all)
		if err != nil {
			return err
		}
		var failures []error
		var outcome error
		options.ReadAt, options.Progress = time.Now(), r.progress.Set
		for _, crd := range crds {
			options.Failed = func(object string, cause error) { r.say(fmt.Sprintf("error: %s %s: %v", crd.Name, object, cause)) }
			result, err := migrate.Run(ctx, r.Cluster, crd, options)
			switch {
			case ctx.Err() != nil:
				return errors.New("interrupted; run it again to finish")
			case err != nil:
				failures = append(failures, fmt.Errorf("%s: %w", crd.Name, err))
			case result.Failed > 0:
				outcome = foundErrors
				r.say(fmt.Sprintf("%s: %s failed, so status.storedVersions was left alone", crd.Name, report.Counted(int(result.Failed), "object")))
			default:
				r.say(fmt.Sprintf("%s: %s stored as %s%s", crd.Name, report.Counted(int(result.Rewritten), "object"), result.Storage, ifDry(options.DryRun)))
				if len(result.Droppable) > 0 {
					r.say("  can now be dropped" + ifDry(options.DryRun) + ": " + strings.Join(result.Droppable, ", "))
				}
				if len(result.StillServed) > 0 {
					r.say("  can be dropped after served: false and one more migrate: " + strings.Join(result.StillServed, ", "))
				}
			}
		}
		if len(failures) > 0 {
			return errors.Join(failures...)
		}
		return outcome
	})
	cmd.Flags().IntVar(&options.Workers, "workers", 8, "how many objects are rewritten at once")
	addDryRun(cmd, &options.DryRun)
	return cmd
}
