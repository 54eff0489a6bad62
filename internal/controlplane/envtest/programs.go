package envtest

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/release"
)

// Program returns the command that a process started from path stands in for,
// or nil if it is crdkit itself.
func Program(path string) *cobra.Command {
	var program *cobra.Command
	switch strings.TrimSuffix(filepath.Base(path), ".exe") {
	case "etcd":
		program = newEtcd()
	case "kube-apiserver":
		version := filepath.Base(filepath.Dir(path))
		if _, err := release.Parse(version); err != nil {
			version = release.Newest
		}
		program = newAPIServer(version)
	default:
		return nil
	}
	program.Args, program.SilenceUsage, program.SilenceErrors = cobra.ArbitraryArgs, true, true
	return program
}

// untilStopped ends on a signal, or with the test process: envtest leaves its
// programs running if that dies.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer stop()
		awaitParent(ctx)
	}()
	return ctx, stop
}
