package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/crd/lint"
	"github.com/crdkit/crdkit/internal/report"
)

func (o *output) addAllFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.all, "all", false, "also show findings of level info, such as safe changes")
}

// ruleWriter is a report whose findings get the levels that crdkit.yaml gives their rules.
type ruleWriter struct {
	report.Writer
	levels  report.Levels
	all     bool
	outcome report.Outcome
	files   map[string]bool
}

func (o *output) newRuleWriter(file config.Config) (*ruleWriter, error) {
	if err := file.Rules.Check(slices.Concat(lint.Rules(), diff.Rules())); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path(config.FileName), err)
	}
	writer, err := o.newWriter()
	return &ruleWriter{Writer: writer, levels: file.Rules, all: o.all, files: map[string]bool{}}, err
}

func (w *ruleWriter) write(objects []report.Object) error {
	for _, object := range objects {
		object = w.levels.Apply(object, w.all)
		report.Count(&w.outcome.Summary, object)
		w.files[object.File] = true
		if err := w.Write(object); err != nil {
			return err
		}
	}
	return nil
}

func (w *ruleWriter) review(message string) {
	w.outcome.Reviews = append(w.outcome.Reviews, report.Review{Message: message})
}

// close returns foundFaults if any error was reported.
func (w *ruleWriter) close() error {
	w.outcome.Summary.Files = len(w.files)
	if err := w.Close(w.outcome); err != nil || w.outcome.Summary.Invalid == 0 {
		return err
	}
	return foundFaults
}
