package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/crdkit/crdkit/internal/report"
)

// output is the flags that shape a report.
type output struct {
	format  string
	verbose bool
	// all shows findings of level info.
	all bool
	// headings groups the findings by object.
	headings bool
}

func (o *output) addFlags(cmd *cobra.Command) {
	o.addFormatFlag(cmd)
	cmd.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "also list what was skipped or not fully checked, and why")
}

func (o *output) addFormatFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.format, "output", "o", "text", "report `FORMAT`: "+strings.Join(report.Formats(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(report.Formats(), cobra.ShellCompDirectiveNoFileComp))
}

func (o *output) newWriter() (report.Writer, error) {
	return report.NewWriter(o.format, os.Stdout, report.Options{
		Color:       isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "",
		Headings:    o.headings,
		Verbose:     o.verbose,
		ToolVersion: version(),
	})
}

// newProgress returns a bar on standard error, or nil, which shows nothing.
func newProgress() *report.Progress {
	if !isTerminal(os.Stderr) {
		return nil
	}
	return report.NewProgress(os.Stderr)
}

// muteKustomize keeps kustomize's advice on deprecated fields, which names no
// file and comes once for each build, off standard error.
func muteKustomize() (restore func()) {
	standard := os.Stderr
	os.Stderr = nil // a nil File refuses writes
	return func() { os.Stderr = standard }
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
