package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/vendoring"
)

type checkCommand struct {
	check.Options
	output
	requireChecked, warningsAsErrors bool
	set                              []string
}

func newCheck() *cobra.Command {
	var c checkCommand
	cmd := &cobra.Command{
		Use:   "check [PATH|-]...",
		Short: "Give the API server's verdict on manifests, offline",
		Long: `Give the API server's verdict on manifests, offline.

Kubernetes' own code judges each object as a dry-run create with strict field
validation. PATH is a file or a folder, and - is standard input. With no PATH,
crdkit reads what is piped in, or else the working folder. Kustomizations are
built, also as Flux would. A crdkit.yaml in the working folder or above it gives
defaults for the flags.`,
		Example: `  # A folder, with the CRDs of the operators that it uses
  crdkit check --crds crds/ deploy/

  # A chart, for a cluster of an older release
  helm template ./chart | crdkit check --kubernetes-version 1.36 -

  # A change, as Flux would apply it, with annotations in a pull request
  crdkit check --server-side --previous git:main -o github .`,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&c.CRDs, "crds", nil, "file or folder of CRDs at `PATH` (repeatable)")
	flags.StringArrayVar(&c.SchemaLocations, "schema-location", nil, "kubeconform-style path or URL `TEMPLATE` of JSON Schemas, for kinds with no CRD (repeatable)")
	flags.StringVar(&c.Previous, "previous", "", "judge objects that are also in `PATH`, or at git:REF, as updates")
	flags.BoolVar(&c.NoBuild, "no-build", false, "judge files as they are, and build no kustomization")
	flags.StringArrayVar(&c.set, "set", nil, "a Flux postBuild variable, as `NAME=VALUE` (repeatable)")
	flags.BoolVar(&c.ServerSide, "server-side", false, "judge as server-side apply")
	flags.BoolVar(&c.Policies, "policies", false, "enforce the input's ValidatingAdmissionPolicies and Pod Security labels")
	flags.StringVarP(&c.Namespace, "namespace", "n", "default", "`NAMESPACE` of objects that name none")
	flags.StringSliceVar(&c.Skip, "skip", nil, "leave out a `KIND`, Kind.group or apiVersion/Kind (repeatable, or with commas)")
	flags.StringArrayVar(&c.Exclude, "exclude", nil, "leave out files and folders that match `GLOB` (repeatable)")
	flags.StringArrayVar(&c.IgnoreFields, "ignore-field", nil, "pass over faults in `KIND:PATH`, such as a field that a webhook fills in (repeatable)")
	flags.BoolVar(&c.requireChecked, "require-checked", false, "exit 1 if any object is unchecked, as when its kind has no CRD")
	flags.BoolVar(&c.warningsAsErrors, "warnings-as-errors", false, "exit 1 if there are warnings")
	addKubernetesVersion(cmd, &c.KubernetesVersion)
	addFeatureFlags(cmd, &c.FeatureGates, &c.RuntimeConfig)
	c.addFlags(cmd)
	return cmd
}

func (c *checkCommand) configure(cmd *cobra.Command) error {
	file, err := config.Find()
	if err != nil {
		return err
	}
	byDefault(cmd, "kubernetes-version", &c.KubernetesVersion, file.KubernetesVersion)
	byDefault(cmd, "crds", &c.CRDs, []string(file.Check.CRDs))
	byDefault(cmd, "schema-location", &c.SchemaLocations, []string(file.Check.SchemaLocation))
	byDefault(cmd, "previous", &c.Previous, file.Check.Previous)
	byDefault(cmd, "no-build", &c.NoBuild, file.Check.NoBuild)
	byDefault(cmd, "set", &c.set, []string(file.Check.Set))
	byDefault(cmd, "server-side", &c.ServerSide, file.Check.ServerSide)
	byDefault(cmd, "policies", &c.Policies, file.Check.Policies)
	byDefault(cmd, "namespace", &c.Namespace, file.Check.Namespace)
	byDefault(cmd, "skip", &c.Skip, []string(file.Check.Skip))
	byDefault(cmd, "exclude", &c.Exclude, []string(file.Check.Exclude))
	byDefault(cmd, "ignore-field", &c.IgnoreFields, []string(file.Check.IgnoreField))
	byDefault(cmd, "require-checked", &c.requireChecked, file.Check.RequireChecked)
	byDefault(cmd, "warnings-as-errors", &c.warningsAsErrors, file.Check.WarningsAsErrors)
	byDefault(cmd, "output", &c.format, file.Check.Output)
	if err := errors.Join(parseDefault(cmd, "feature-gates", file.Check.FeatureGates), parseDefault(cmd, "runtime-config", file.Check.RuntimeConfig)); err != nil {
		return err
	}
	c.Variables = map[string]string{}
	for _, assignment := range c.set {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return fmt.Errorf("cannot set %q: write NAME=VALUE", assignment)
		}
		c.Variables[name] = value
	}
	project, err := vendoring.Open(file)
	if err != nil {
		return err
	}
	c.CRDs = append(c.CRDs, project.Files()...)
	if len(project.Names()) > 0 {
		c.Exclude = append(c.Exclude, file.Glob("schemas/*/crds"))
	}
	return nil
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
	c.Stdin, c.Progress = os.Stdin, progress.Set
	defer muteKustomize()()
	outcome, err := check.Stream(cmd.Context(), inputPaths(args), c.Options, func(object check.Object) error {
		if len(object.Findings) > 0 || c.verbose || c.format != "text" && isTerminal(os.Stdout) {
			progress.Clear()
		}
		return writer.Write(object)
	})
	progress.Clear()
	if err != nil {
		return err
	}
	if err := writer.Close(outcome); err != nil {
		return err
	}
	if s := outcome.Summary; s.Invalid > 0 || c.requireChecked && s.Unchecked > 0 || c.warningsAsErrors && s.Warnings > 0 {
		return foundFaults
	}
	return nil
}
