package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/live/backup"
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
		if path == "" {
			return errors.New("name the file to write with -f")
		}
		crds, err := r.find(ctx, names, *all)
		if err != nil {
			return err
		}
		var count int64
		toStdout := isStdout(path)
		switch {
		case dryRun:
			count, err = backup.Write(ctx, r.Cluster, crds, io.Discard, r.progress.Set)
		case toStdout:
			count, err = backup.Write(ctx, r.Cluster, crds, os.Stdout, r.progress.Set)
		default:
			count, err = backup.Save(ctx, r.Cluster, crds, path, r.progress.Set)
		}
		if err != nil {
			return err
		}
		saved := fmt.Sprintf("saved %s and %s", report.Counted(len(crds), "CRD"), report.Counted(int(count), "object"))
		if toStdout { // the summary must not become part of the backup
			r.progress.Clear()
			fmt.Fprintln(os.Stderr, saved+" to standard output"+ifDry(dryRun))
		} else {
			r.say(saved + " to " + path + ifDry(dryRun))
		}
		return nil
	})
	cmd.Flags().StringVarP(&path, "file", "f", "", "the `FILE` to write, or - for standard output")
	addDryRun(cmd, &dryRun)
	return cmd
}

// isStdout reports whether a path is "-" or another name for standard output, such as /dev/stdout.
func isStdout(path string) bool {
	named, namedErr := os.Stat(path)
	stdout, err := os.Stdout.Stat()
	return path == "-" || namedErr == nil && err == nil && os.SameFile(named, stdout)
}

// maxRestoreWorkers bounds memory, since each worker has documents read ahead for it.
const maxRestoreWorkers = 256

func newRestore() *cobra.Command {
	var options backup.Options
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore a backup, with status and owner references",
		Long: `Restore a backup's CRDs, namespaces and objects, with their status, and point
owner references at the new UIDs. Objects that already exist are kept.
It is safe to run again.
FILE may be a pipe, or - for standard input.`,
		Example: "  crdkit restore before-upgrade.yaml\n  gunzip -c before-upgrade.yaml.gz | crdkit restore -",
		Args:    arguments(cobra.ExactArgs(1)),
	}
	cmd.RunE = addClusterFlags(cmd).run(func(ctx context.Context, r clusterRun, args []string) error {
		if options.Workers < 1 || options.Workers > maxRestoreWorkers {
			return fmt.Errorf("--workers must be from 1 to %d", maxRestoreWorkers)
		}
		options.Stdin, options.Progress = os.Stdin, r.progress.Set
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
			return foundErrors
		}
		return nil
	})
	cmd.Flags().BoolVar(&options.Overwrite, "overwrite", false, "replace custom resources that exist")
	cmd.Flags().IntVar(&options.Workers, "workers", backup.DefaultWorkers, "how many objects are restored at once")
	addDryRun(cmd, &options.DryRun)
	return cmd
}
