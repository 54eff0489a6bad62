package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/crd/lint"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/report/waiver"
	"github.com/crdkit/crdkit/internal/verdict/rules"
)

func (o *output) addAllFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.all, "all", false, "also show findings of level info")
}

// ruleWriter is a report whose findings get the levels that crdkit.yaml gives their rules.
type ruleWriter struct {
	report.Writer
	levels  report.Levels
	waivers *waiver.Set
	// own are the command's rules.
	own     []report.Rule
	all     bool
	outcome report.Outcome
	files   map[string]bool
}

// checkLevels refuses a rule or a level in crdkit.yaml that no command has.
func checkLevels(file config.Config) error {
	if err := file.Rules.Check(slices.Concat(rules.All(), lint.Rules(), diff.Rules())); err != nil {
		return fmt.Errorf("%s: %w", file.Path(config.FileName), err)
	}
	return nil
}

func (o *output) newRuleWriter(file config.Config, own []report.Rule) (*ruleWriter, error) {
	if err := checkLevels(file); err != nil {
		return nil, err
	}
	working, _ := os.Getwd() // finding crdkit.yaml needed it too
	waivers, err := waiver.NewSet(file.Waivers, working)
	if err != nil {
		return nil, err
	}
	writer, err := o.newWriter()
	return &ruleWriter{Writer: writer, levels: file.Rules, waivers: waivers, own: own, all: o.all, files: map[string]bool{}}, err
}

func (w *ruleWriter) write(objects []report.Object) error {
	for _, object := range objects {
		object, waived := w.waivers.Apply(w.levels.Apply(object, w.all))
		w.outcome.Summary.Waived += waived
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

// close returns foundErrors if any error was reported.
func (w *ruleWriter) close() error {
	w.outcome.Summary.Files = len(w.files)
	// One with no rule may be meant for another command.
	w.outcome.Reviews = append(w.outcome.Reviews, w.waivers.Reviews(func(unmatched waiver.Waiver) bool {
		return slices.ContainsFunc(w.own, func(rule report.Rule) bool { return rule.Name == unmatched.Rule })
	})...)
	if err := w.Close(w.outcome); err != nil || w.outcome.Summary.Invalid == 0 {
		return err
	}
	return foundErrors
}
