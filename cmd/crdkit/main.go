// Command crdkit is the Kubernetes API server as a tool.
package main

import (
	"os"

	"github.com/crdkit/crdkit/internal/cli"
)

func main() { os.Exit(cli.Main()) }
