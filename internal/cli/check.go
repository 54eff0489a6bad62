package cli

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/report"
)

type checkCommand struct {
	input
	output
	requireChecked, requireRendered, warningsAsErrors bool
	// badLevel is an unknown rule or level in crdkit.yaml. It becomes a review, so that a check that used to run still does.
	badLevel error
}

func newCheck() *cobra.Command {
	var c checkCommand
	cmd := &cobra.Command{
		Use:   "check [PATH|-]...",
		Short: "Check manifests as the API server would, with no cluster",
		Long: `Check manifests as the API server would, with no cluster.

Kubernetes' own code judges each object as a dry-run create with strict field
validation. PATH is a file or a folder, and - is standard input. With no PATH,
crdkit reads what is piped in, or else the working folder. Kustomizations, Helm
charts and the apps of Flux and Argo CD are rendered first. A crdkit.yaml in the
working folder or above it gives defaults for the flags.

An app is one unit that is applied together, such as a kustomization or a chart
with one set of values. A line that starts with "review:" names something that
was not checked, and why.`,
		Example: `  # A folder, with the CRDs of the operators that it uses
  crdkit check --crds crds/ deploy/

  # A chart, for a cluster of an older release
  helm template ./chart | crdkit check --kubernetes-version 1.36 -

  # A change, with annotations in a pull request
  crdkit check --previous git:main --changed -o github .`,
		RunE: c.run,
	}
	c.input.addFlags(cmd, "the manifests that were applied last, at `PATH` or git:REF; objects found there are judged as updates")
	flags := cmd.Flags()
	flags.StringArrayVar(&c.SchemaLocations, "schema-location", nil, "kubeconform-style path or URL `TEMPLATE` of JSON Schemas, for kinds with no CRD (repeatable)")
	flags.BoolVar(&c.Changed, "changed", false, "with --previous, judge only the apps and files that the change affects")
	flags.BoolVar(&c.ServerSide, "server-side", false, "judge each object as a server-side apply")
	flags.BoolVar(&c.Policies, "policies", false, "enforce the input's admission policies, Pod Security labels, LimitRanges, and Priority and Runtime classes")
	flags.StringArrayVar(&c.IgnoreFields, "ignore-field", nil, "ignore errors in `KIND:PATH`, such as a field that a webhook fills in (repeatable)")
	flags.BoolVar(&c.requireChecked, "require-checked", false, "exit 1 if any object is unchecked, as when its kind has no CRD")
	flags.BoolVar(&c.warningsAsErrors, "warnings-as-errors", false, "exit 1 if there are warnings")
	addRequireRendered(cmd, &c.requireRendered)
	c.output.addFlags(cmd)
	c.addAllFlag(cmd)
	return cmd
}

func (c *checkCommand) configure(cmd *cobra.Command) error {
	file, err := config.Find()
	if err != nil {
		return err
	}
	defaultFromConfig(cmd, "require-rendered", &c.requireRendered, file.Check.RequireRendered)
	defaultFromConfig(cmd, "require-checked", &c.requireChecked, file.Check.RequireChecked)
	defaultFromConfig(cmd, "warnings-as-errors", &c.warningsAsErrors, file.Check.WarningsAsErrors)
	defaultFromConfig(cmd, "output", &c.format, file.Check.Output)
	c.badLevel = checkLevels(file)
	return c.load(cmd)
}

func (c *checkCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.configure(cmd); err != nil {
		return err
	}
	writer, err := c.newWriter()
	if err != nil {
		return err
	}
	progress := newProgress()
	c.Progress, c.FetchProgress = progress.Set, showDownloads(progress)
	defer muteKustomize()()
	outcome, err := check.Stream(cmd.Context(), inputPaths(args), c.Options, func(object check.Object) error {
		if !c.all {
			object.Findings = slices.DeleteFunc(object.Findings, func(f check.Finding) bool { return f.Severity == check.Info })
		}
		if len(object.Findings) > 0 || c.verbose || c.format != "text" && isTerminal(os.Stdout) {
			progress.Clear()
		}
		return writer.Write(object)
	})
	progress.Clear()
	if err != nil && !errors.Is(err, check.ErrOnlyDeletions) {
		return err
	}
	if c.badLevel != nil {
		outcome.Reviews = append(outcome.Reviews, check.Review{Message: c.badLevel.Error()})
	}
	if err := cmp.Or(writer.Close(outcome), err); err != nil {
		return err
	}
	if s := outcome.Summary; s.Invalid > 0 || c.requireChecked && s.Unchecked > 0 || c.warningsAsErrors && s.Warnings > 0 ||
		c.requireRendered && report.CountRendered(outcome.Apps) < len(outcome.Apps) {
		return foundErrors
	}
	return nil
}
