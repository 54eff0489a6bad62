package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/lsp"
)

func newLSP() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Run the language server, which checks manifests while you type",
		Long: `Run the language server, which checks manifests while you type. An editor starts
it, and talks to it on standard input and output.

It shows what crdkit check would find in each of the editor's folders, and what
crdkit lint would find in the CRDs there, with unsaved text in place of the
files. It reads crdkit.yaml as they do, but ignores the key "changed".

The editor has one setting for it, in initializationOptions or in the section
"crdkit" of its configuration:

  fetch   true downloads remote charts, bases and sources, and the schemas at
          crdkit.yaml's schema-location URLs. The default is false, whatever
          crdkit.yaml says.

A change of kubernetes-version or feature-gates needs a restart. The exit status
is 0 if the editor asked for a shutdown first, and 1 otherwise.`,
		Example: `  crdkit lsp`,
		Args:    arguments(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer muteKustomize()()
			// Anything that a library prints would break the protocol.
			out := os.Stdout
			os.Stdout = nil
			defer func() { os.Stdout = out }()
			err := lsp.Serve(cmd.Context(), os.Stdin, out, version())
			if errors.Is(err, lsp.ErrNoShutdown) {
				return exitStatus(1)
			}
			return err
		},
	}
	cmd.Flags().Bool("stdio", false, "has no effect; some editors add it")
	return cmd
}
