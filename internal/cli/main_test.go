package cli_test

import (
	"context"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

func TestPanicIsExit2WithARequestToReportIt(t *testing.T) {
	for name, run := range map[string]func(context.Context) error{
		"in a command": func(context.Context) error { panic("boom") },
		"in a worker": func(ctx context.Context) error {
			return parallel.Ordered(ctx, parallel.Each([]int{1}), func(context.Context, int) (int, error) { panic("boom") }, func(int) error { return nil })
		},
		"while an object is judged": func(ctx context.Context) error {
			server, err := dryrun.New(release.Settings{})
			if err != nil {
				return err
			}
			resource, err := server.Resource(ctx, "v1", "ConfigMap")
			if err != nil {
				return err
			}
			_, err = resource.Judge(ctx, dryrun.Request{
				Content: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"},
				Ignore:  func(dryrun.Cause) bool { panic("boom") },
			})
			return err
		},
	} {
		command := &cobra.Command{SilenceErrors: true, SilenceUsage: true, RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) }}
		command.SetArgs([]string{})
		var stderr strings.Builder
		if status := cli.Run(command, &stderr); status != 2 || !strings.Contains(stderr.String(), "boom") || !strings.Contains(stderr.String(), "Please report it") {
			t.Errorf("%s: got status %d and:\n%s", name, status, &stderr)
		}
	}
}
