// Package cli is crdkit's command line. Each command is a file: flags in, one
// library call, a report out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crdkit/crdkit/internal/controlplane/envtest"
	"github.com/crdkit/crdkit/internal/controlplane/logs"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/bug"
	"github.com/crdkit/crdkit/internal/system/memory"
)

// exitStatus is the error of a command that has already printed its result.
type exitStatus int

const (
	foundErrors exitStatus = 1
	couldNotRun exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the process's command line, and returns its exit status.
func Main() int {
	go memory.FollowLoad()
	program := envtest.Program(os.Args[0])
	if program == nil {
		program = NewRoot()
		if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "kubectl-crdkit" {
			program.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl crdkit"}
		}
		logs.To(nil)
		log.SetOutput(io.Discard) // kustomize logs advice that names no file
	}
	return Run(program, os.Stderr)
}

// Run runs a command, writes its error if it has one, and returns its exit status.
func Run(program *cobra.Command, stderr io.Writer) int {
	err := func() (err error) {
		defer bug.Recover(&err)
		return program.ExecuteContext(context.Background())
	}()
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			if line = strings.TrimSpace(line); line != "" {
				_, _ = fmt.Fprintln(stderr, "crdkit:", report.Printable(line))
			}
		}
		return int(couldNotRun)
	}
	return 0
}

// NewRoot returns the command crdkit, with all that are beneath it.
func NewRoot() *cobra.Command {
	// Cobra takes in the global flags, where Kubernetes' packages register some of their own.
	pflag.CommandLine = pflag.NewFlagSet("", pflag.ContinueOnError)
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:     "crdkit",
		Short:   "The Kubernetes API server as a tool",
		Version: version(),
		Long: `crdkit is the Kubernetes API server as a tool. It checks manifests and CRDs with
no cluster, runs a real API server for tests, and looks after a cluster's CRDs.

Exit status: 0 if nothing is wrong, 1 if errors were found, 2 if crdkit could
not run.`,
		Example: `  crdkit check deploy/
  helm template ./chart | crdkit check -
  crdkit serve --crds config/crd/bases -- go test -count=1 ./...`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Shipping manifests", newCheck(), newRender(), newVendor(), newSchema(), newLSP())
	group("Writing CRDs and operators", newLint(), newDiff(), newServe(), newEnvtest())
	group("Running a cluster", newInstall(), newMigrate(), newBackup(), newRestore(), newDoctor())
	root.AddCommand(newVersion(), newClusterFlagsTopic())
	return root
}

// arguments shows the command's usage where cobra would only give a count.
func arguments(allowed cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if allowed(cmd, args) != nil {
			return fmt.Errorf("got %s; the usage is: %s", report.Counted(len(args), "argument"), cmd.UseLine())
		}
		return nil
	}
}
