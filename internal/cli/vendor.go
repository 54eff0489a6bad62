package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/crd/vendoring"
	"github.com/crdkit/crdkit/internal/crd/vendoring/crdsource"
	"github.com/crdkit/crdkit/internal/crd/vendoring/index"
	"github.com/crdkit/crdkit/internal/report"
)

func newVendor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vendor",
		Short: "Keep pinned copies of other projects' CRDs in your repository",
		Long: `Keep pinned copies of other projects' CRDs under schemas/, where crdkit check finds
them. Sources are recorded in crdkit.yaml, and digests in crdkit.lock.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newVendorAdd(), newVendorUpdate(), newVendorVerify())
	return cmd
}

var errNothingVendored = errors.New("nothing is vendored here; see crdkit vendor add --help")

// vendorRun is what the subcommands start from.
type vendorRun struct {
	file     config.Config
	project  *vendoring.Project
	progress *report.Progress
	fetching crdsource.Options
}

// withProject runs a subcommand. A signal cancels it, so that it can finish a write.
func withProject(cluster *clusterFlags, run func(context.Context, vendorRun, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		r := vendorRun{progress: newProgress()}
		if r.file, err = config.Find(); err != nil {
			return err
		}
		if r.project, err = vendoring.Open(r.file); err != nil {
			return err
		}
		r.fetching = crdsource.Options{Cluster: cluster.config, Progress: r.progress.Set, KubernetesVersion: r.file.KubernetesVersion}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		defer r.progress.Clear()
		return run(ctx, r, args)
	}
}

func newVendorAdd() *cobra.Command {
	var source config.Source
	cmd := &cobra.Command{
		Use:   "add NAME | add --missing [PATH]...",
		Short: "Vendor a project's CRDs",
		Long: `Vendor a project's CRDs. {version} in a source stands for --version, which for a
git repository or a chart defaults to the newest release. A NAME that is already
in crdkit.yaml is fetched again. These need no source:

` + wrap(index.Names()),
		Example: `  crdkit vendor add cert-manager
  crdkit vendor add --missing .
  crdkit vendor add gateway-api --from https://github.com/kubernetes-sigs/gateway-api.git --path config/crd/standard
  crdkit vendor add widgets --from 'https://example.com/widgets/{version}/crds.yaml' --version v1.2.0
  crdkit vendor add widgets --from-chart oci://registry.example.com/charts/widgets --set crds.enabled=true
  crdkit vendor add mine --from-operator 'go run ./cmd/operator'`,
	}
	cluster := addClusterFlags(cmd)
	var allowCommands, missing bool
	cmd.RunE = withProject(cluster, func(ctx context.Context, r vendorRun, args []string) error {
		if missing {
			return r.addMissing(ctx, cmd, args)
		}
		if len(args) != 1 {
			return errors.New("name one project, or pass --missing; see crdkit vendor add --help")
		}
		source, err := r.project.Complete(args[0], source, allowCommands)
		if err != nil {
			return err
		}
		return r.add(ctx, args[0], source)
	})
	flags := cmd.Flags()
	flags.StringVar(&source.From, "from", "", "`SOURCE`: a path, the URL of a file, an archive or a git repository, or cluster")
	flags.StringVar(&source.Chart, "from-chart", "", "a Helm or OCI `CHART`, rendered by your helm")
	flags.StringVar(&source.Command, "from-command", "", "a `COMMAND` that prints CRDs")
	flags.StringVar(&source.Operator, "from-operator", "", "a `COMMAND` that registers CRDs, to run against a throwaway server")
	flags.StringVar(&source.Version, "version", "", "the `RELEASE` to vendor")
	flags.StringArrayVar((*[]string)(&source.Path), "path", nil, "a file, folder or `GLOB` in the repository or archive (repeatable)")
	flags.StringVar(&source.Tag, "tag", "", "the `PATTERN` of a release's git tag (default {version})")
	flags.StringVar(&source.Releases, "releases", "", "the git `REPOSITORY` whose tags are the releases, if the source is not one")
	flags.StringArrayVar((*[]string)(&source.Set), "set", nil, "a chart's value, as `NAME=VALUE` (repeatable)")
	flags.StringSliceVar((*[]string)(&source.Groups), "group", nil, "keep only the CRDs of an API `GROUP` (repeatable)")
	flags.BoolVar(&allowCommands, "allow-commands", false, "let a command that is named in crdkit.yaml run")
	flags.BoolVar(&missing, "missing", false, "add each project from the list above whose CRDs the manifests in the PATHs need")
	cmd.MarkFlagsMutuallyExclusive("from", "from-chart", "from-command", "from-operator", "missing")
	for _, ofOneSource := range []string{"version", "path", "tag", "releases", "set", "group"} {
		cmd.MarkFlagsMutuallyExclusive(ofOneSource, "missing")
	}
	return cmd
}

// wrap sets names in lines for a help text.
func wrap(names []string) string {
	var lines []string
	for few := range slices.Chunk(names, 3) {
		lines = append(lines, "  "+strings.Join(few, ", "))
	}
	return strings.Join(lines, ",\n")
}

func (r vendorRun) add(ctx context.Context, name string, source config.Source) error {
	added, err := r.project.Add(ctx, name, source, r.fetching)
	if err == nil {
		r.progress.Clear()
		fmt.Println(report.Printable(fmt.Sprintf("%s: vendored %s", strings.TrimSpace(name+" "+added.Version), report.Counted(added.CRDs, "CRD"))))
		for _, review := range added.Reviews {
			fmt.Println(report.Printable("review: " + review))
		}
	}
	return err
}

func newVendorUpdate() *cobra.Command {
	var options vendoring.UpdateOptions
	var out output
	cmd := &cobra.Command{
		Use:   "update [NAME]...",
		Short: "Move vendored CRDs to their newest releases, and print what changed",
		Long: `Move vendored CRDs to their newest releases, and print what changed.

Each source is first fetched at its pinned version, and must match the current files
byte for byte. One that does not is left alone, and the exit status is then 1.
Breaking changes are reported, and do not affect the exit status.`,
		Example: `  crdkit vendor update
  crdkit vendor update gateway-api --version v1.4.0 -o markdown`,
	}
	cmd.RunE = withProject(addClusterFlags(cmd), func(ctx context.Context, r vendorRun, names []string) error {
		if len(names) == 0 {
			names = r.project.Names()
		}
		if len(names) == 0 {
			return errNothingVendored
		}
		if options.Version != "" && len(names) > 1 {
			return errors.New("--version applies to one source: give exactly one NAME")
		}
		writer, err := out.newRuleWriter(r.file, nil)
		if err != nil {
			return err
		}
		options.Options = r.fetching
		var leftAlone error
		for _, name := range names {
			updated, err := r.project.Update(ctx, name, options)
			r.progress.Clear()
			if err != nil {
				leftAlone = foundErrors
				writer.review(fmt.Sprintf("%s was left alone: %s", name, strings.ReplaceAll(err.Error(), "\n", "; ")))
				continue
			}
			writer.review(name + " " + updated.String())
			if err := writer.write(diff.Compare(updated.Old, updated.New)); err != nil {
				return err
			}
		}
		if err := writer.close(); err != nil && !errors.Is(err, foundErrors) {
			return err
		}
		return cmp.Or(ctx.Err(), leftAlone)
	})
	cmd.Flags().StringVar(&options.Version, "version", "", "the `RELEASE` to move to")
	cmd.Flags().BoolVar(&options.AllowCommands, "allow-commands", false, "let the commands that are named in crdkit.yaml run")
	out.addFlags(cmd)
	out.addAllFlag(cmd)
	return cmd
}

func newVendorVerify() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Check, offline, that the vendored files match crdkit.lock",
		Args:  cobra.NoArgs,
		RunE: withProject(nil, func(_ context.Context, r vendorRun, _ []string) error {
			problems := r.project.Verify()
			for _, problem := range problems {
				fmt.Println(report.Printable("error: " + problem))
			}
			switch {
			case len(problems) > 0:
				return foundErrors
			case len(r.project.Names()) == 0:
				return errNothingVendored
			}
			fmt.Printf("verified %s from %s\n", report.Counted(len(r.project.Files()), "CRD"), report.Counted(len(r.project.Names()), "source"))
			return nil
		}),
	}
}
