package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/backup"
	"github.com/crdkit/crdkit/internal/report"
)

func newBackup() *cobra.Command {
	var path string
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "backup CRD...|--all -f FILE",
		Short:   "Save CRDs and their objects as plain YAML",
		Example: "  crdkit backup --all -f before-upgrade.yaml",
	}
	cluster, all := addClusterFlags(cmd), addAll(cmd)
	cmd.RunE = cluster.run(func(ctx context.Context, r clusterRun, names []string) error {
		if path == "" || path == "-" {
			return errors.New("name the file to write with -f")
		}
		crds, err := r.find(ctx, names, *all)
		if err != nil {
			return err
		}
		target := path
		if dryRun {
			target = ""
		}
		count, err := backup.Save(ctx, r.Cluster, crds, target, r.progress.Set)
		if err == nil {
			r.say(fmt.Sprintf("saved %s and %s to %s%s", report.Counted(len(crds), "CRD"), report.Counted(int(count), "object"), path, ifDry(dryRun)))
		}
		return err
	})
	cmd.Flags().StringVarP(&path, "file", "f", "", "the `FILE` to write")
	addDryRun(cmd, &dryRun)
	return cmd
}

func newRestore() *cobra.Command {
	var options backup.Options
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Bring back a backup, with status and owners",
		Long: `Bring back a backup's CRDs, namespaces and objects, with their status, and point
owner references at the new UIDs. What exists is kept. It is safe to run again.`,
		Example: "  crdkit restore before-upgrade.yaml",
		Args:    arguments(cobra.ExactArgs(1)),
	}
	cmd.RunE = addClusterFlags(cmd).run(func(ctx context.Context, r clusterRun, args []string) error {
		options.Progress = r.progress.Set
		result, err := backup.Restore(ctx, r.Cluster, args[0], options)
		for _, line := range result.Orphans {
			r.say("warning: " + line)
		}
		for _, line := range result.Failures {
			r.say("error: " + line)
		}
		if err != nil {
			return err
		}
		r.say(fmt.Sprintf("%d restored, %d already there, %d failed%s", result.Restored, result.Kept, len(result.Failures), ifDry(options.DryRun)))
		if len(result.Failures) > 0 {
			return foundFaults
		}
		return nil
	})
	cmd.Flags().BoolVar(&options.Overwrite, "overwrite", false, "replace custom resources that exist")
	addDryRun(cmd, &options.DryRun)
	return cmd
}
