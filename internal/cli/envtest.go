package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/controlplane/envtest"
	"github.com/crdkit/crdkit/internal/text/shell"
)

func newEnvtest() *cobra.Command {
	var kubernetesVersion, form string
	cmd := &cobra.Command{
		Use:   "envtest",
		Short: "Print a folder to use as KUBEBUILDER_ASSETS",
		Long: `Print a folder in which crdkit replaces etcd and kube-apiserver, with a link to
your kubectl, so that envtest suites run unchanged, with no download.

Like those two programs it runs no controllers, unless CRDKIT_CONTROLLERS=true.
CRDKIT_NODES=N also runs workloads on N simulated nodes.`,
		Example: `  KUBEBUILDER_ASSETS=$(crdkit envtest) go test ./...

  # This overrides a Makefile's own KUBEBUILDER_ASSETS
  eval "$(crdkit envtest -p env)" && make test`,
		Args: arguments(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if form != "path" && form != "env" {
				return fmt.Errorf("unknown value %q for --print; choose path or env", form)
			}
			file, err := config.Find()
			if err != nil {
				return err
			}
			defaultFromConfig(cmd, "kubernetes-version", &kubernetesVersion, file.KubernetesVersion)
			assets, err := envtest.Install(kubernetesVersion)
			if err != nil {
				return err
			}
			if form == "path" {
				fmt.Println(assets.Folder)
				return nil
			}
			for _, variable := range assets.Environment() {
				fmt.Println(export(variable.Name, variable.Value))
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&form, "print", "p", "path", "print the folder (path), or a shell's exports (env)")
	addKubernetesVersion(cmd, &kubernetesVersion)
	return cmd
}

// export is the line that sets a variable in a POSIX shell.
func export(name, value string) string {
	return "export " + name + "=" + shell.Quote(value)
}
