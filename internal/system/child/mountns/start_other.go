//go:build !linux

package mountns

import (
	"context"
	"errors"
	"os"

	"github.com/crdkit/crdkit/internal/system/child"
)

var errNotLinux = errors.New("only Linux has mount namespaces")

// Starter starts programs on Linux.
type Starter struct{}

// New fails on this system.
func New(context.Context, string) (*Starter, error) { return nil, errNotLinux }

// Start fails on this system.
func (*Starter) Start(context.Context, Program, *os.File) (*child.Process, error) {
	return nil, errNotLinux
}
