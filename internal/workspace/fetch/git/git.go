// Package git calls the user's git, and so uses their credentials and settings.
package git

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/crdkit/crdkit/internal/system/child"
)

// Run runs git in a folder of the user's, and returns its output without the space around it.
func Run(ctx context.Context, folder string, environment []string, args ...string) (string, error) {
	// A partial clone may have to ask for a password to get a revision's files.
	process := child.Attached(ctx, "git")
	process.Dir, process.Env = folder, append(os.Environ(), environment...)
	output, err := run(process, args)
	return strings.TrimSpace(string(output)), err
}

// run gives a prepared git its subcommand and arguments, and returns its output.
func run(process *child.Process, args []string) ([]byte, error) {
	process.Args = append(process.Args, args...)
	output, err := process.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w", args[0], err)
	}
	return output, nil
}
