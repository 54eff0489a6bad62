// Command manual writes crdkit's man pages and shell completions into a folder, for its packages.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/crdkit/crdkit/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FOLDER")
	}
	root := cli.NewRoot()
	root.DisableAutoGenTag = true
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	err := errors.Join(
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		root.GenBashCompletionFileV2(filepath.Join(completions, "crdkit.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "crdkit.zsh")),
		root.GenFishCompletionFile(filepath.Join(completions, "crdkit.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "crdkit.ps1")),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "crdkit", Manual: "crdkit"}, man),
	)
	if err != nil {
		log.Fatal(err)
	}
}
