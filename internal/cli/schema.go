package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/jsonschema"
	"github.com/crdkit/crdkit/internal/crd/vendoring"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
)

func newSchema() *cobra.Command {
	var options jsonschema.Options
	var paths []string
	var folder string
	cmd := &cobra.Command{
		Use:   "schema [--crds PATH] [--builtin] -d DIR",
		Short: "Write JSON Schemas, for editors and kubeconform",
		Long: `Write strict, standalone JSON Schemas as GROUP/KIND_VERSION.json, with the kind in
lower case and core kinds under v1/. Without --crds it uses the project's CRDs:
those that crdkit.yaml names, and the vendored ones.`,
		Example: `  crdkit schema --crds crds/ --builtin -d json-schemas
  kubeconform -strict -schema-location 'json-schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json' deploy/`,
		Args: arguments(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer muteKustomize()()
			if folder == "" {
				return errors.New("name the folder to write with -d")
			}
			file, err := config.Find()
			if err != nil {
				return err
			}
			defaultFromConfig(cmd, "kubernetes-version", &options.KubernetesVersion, file.KubernetesVersion)
			if len(paths) == 0 {
				project, err := vendoring.Open(file)
				if err != nil {
					return err
				}
				paths = append(file.Check.CRDs, project.Files()...)
			}
			if len(paths) > 0 {
				w, err := workspace.Open(cmd.Context(), paths, workspace.Options{Stdin: os.Stdin, Depth: workspace.OwnApps})
				if err != nil {
					return err
				}
				if options.CRDs, err = crdfile.Read(cmd.Context(), w); err != nil {
					return err
				}
			} else if !options.BuiltIn {
				return errors.New("there is nothing to write: pass --crds or --builtin")
			}
			written, err := jsonschema.Write(cmd.Context(), folder, options)
			if err == nil {
				fmt.Println(report.Printable(fmt.Sprintf("wrote %s to %s", report.Counted(written, "schema"), folder)))
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&paths, "crds", nil, "file or folder of CRDs at `PATH` (repeatable)")
	cmd.Flags().BoolVar(&options.BuiltIn, "builtin", false, "also write the built-in kinds' schemas")
	cmd.Flags().StringVarP(&folder, "dir", "d", "", "the `DIR` to write to")
	addKubernetesVersion(cmd, &options.KubernetesVersion)
	return cmd
}
