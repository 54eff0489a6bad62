package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/discovery"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
	"github.com/crdkit/crdkit/internal/workspace/preview"
)

type renderCommand struct {
	input
	showSecrets, requireRendered bool
	format                       string
}

func newRender() *cobra.Command {
	var c renderCommand
	cmd := &cobra.Command{
		Use:   "render [PATH|-]...",
		Short: "Render charts, kustomizations and Flux or Argo CD apps to YAML",
		Long: `Render charts, kustomizations and Flux or Argo CD apps, and print the objects that
crdkit check would judge, as YAML. The values of Secrets are masked.

What could not be rendered is named on standard error. If that includes an error,
the exit status is 1.`,
		Example: `  crdkit render clusters/production
  crdkit render --previous git:main -o markdown .`,
		RunE: c.run,
	}
	c.addFlags(cmd, "print only what differs from `PATH`, or from git:REF")
	cmd.Flags().BoolVar(&c.showSecrets, "show-secrets", false, "print the values of Secrets")
	cmd.Flags().StringVarP(&c.format, "output", "o", "yaml", "`FORMAT`: yaml or, with --previous, markdown for a pull request")
	addRequireRendered(cmd, &c.requireRendered)
	return cmd
}

func addRequireRendered(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "require-rendered", false, "exit 1 if any app was not rendered in full")
}

func (c *renderCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.load(cmd); err != nil {
		return err
	}
	if c.format != "yaml" && c.format != "markdown" {
		return fmt.Errorf("unknown output format %q; choose yaml or markdown", c.format)
	} else if c.format == "markdown" && c.Previous == "" {
		return errors.New("markdown shows what changes, so it needs --previous")
	}
	stderr, progress := cmd.ErrOrStderr(), newProgress() // before standard error is muted
	defer muteKustomize()()
	var fetcher remote.Fetcher
	if c.Fetch {
		cache, err := remote.New(remote.Options{Progress: showDownloads(progress)})
		if err != nil {
			return err
		}
		defer cache.CloseIdleConnections()
		fetcher = cache
	}
	options, err := c.workspaceOptions(cmd.Context(), fetcher)
	if err != nil {
		return err
	}
	if options.AsHelmTemplate = c.Previous == ""; c.Previous != "" {
		options.Cache = new(app.Cache)
	}
	w, err := workspace.Open(cmd.Context(), inputPaths(args), options)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	result, err := c.print(cmd.Context(), out, w, inputPaths(args), options)
	if err = cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	if err := report.WriteProblems(stderr, result.Broken, result.Reviews); err != nil {
		return err
	}
	if len(result.Broken) > 0 || c.requireRendered && report.CountRendered(w.Report()) < len(w.Apps) {
		return foundErrors
	}
	if result.Objects == 0 {
		return fmt.Errorf("%w in the input", check.ErrNoObjects)
	}
	return nil
}

func (c *renderCommand) workspaceOptions(ctx context.Context, fetcher remote.Fetcher) (workspace.Options, error) {
	options := workspace.Options{
		Stdin: c.Stdin, Exclude: c.Exclude,
		Settings: app.Settings{Variables: c.Variables, LenientVariables: c.LenientVariables, Repositories: c.Repositories, Namespace: c.Namespace, ValuesFiles: c.Values},
	}
	options.Fetcher = fetcher
	if c.NoBuild {
		options.Depth = workspace.NoApps
	}
	server, err := dryrun.New(release.Settings{Version: c.KubernetesVersion, FeatureGates: c.FeatureGates, RuntimeConfig: c.RuntimeConfig})
	if err != nil {
		return options, err
	}
	_, err = discovery.Prepare(ctx, &options, server, c.CRDs, false)
	return options, err
}

func (c *renderCommand) print(ctx context.Context, out io.Writer, w *workspace.Workspace, paths []string, options workspace.Options) (preview.Result, error) {
	how := preview.Options{ShowSecrets: c.showSecrets, Skip: func(object *manifest.Object) bool { return slices.ContainsFunc(c.Skip, object.IsKind) }}
	if c.Previous == "" {
		return preview.Print(ctx, out, w, how)
	}
	var before *workspace.Workspace
	previous, err := workspace.FindPrevious(ctx, c.Previous, paths, nil)
	if err == nil {
		defer previous.Close()
		before, err = previous.Open(ctx, options)
	}
	if err != nil {
		return preview.Result{}, fmt.Errorf("reading the previous manifests: %w", err)
	}
	changes, err := preview.Compare(ctx, before, w, how)
	if err != nil {
		return preview.Result{}, err
	} else if c.format == "markdown" {
		return changes.Result, changes.WriteMarkdown(out)
	}
	return changes.Result, changes.WriteDiff(out)
}
