package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/release"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of crdkit and of the Kubernetes code in it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "crdkit %s\nKubernetes %s (behaves as %s to %s)\n%s %s/%s\n",
				version(), release.Built, release.Oldest, release.Newest, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

// released is set by the linker in a release's binaries.
var released string

// version is otherwise what the Go tool stamped in: a tag, a pseudo-version or "(devel)".
func version() string {
	if released != "" {
		return released
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
