package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/crd/vendoring/index"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// tally numbers and counts verdicts as they come, in order, and passes them on.
type tally struct {
	checker *checker
	each    func(Object) error

	summary Summary
	gaps    map[gap]int
	// projects would define the unchecked kinds of an apiVersion.
	projects map[string][]string
	// held are the verdicts before the first on a manifest. If none follows, the
	// run fails, and must not have begun a report.
	held    []Object
	started bool

	file            *manifest.File
	index           int
	countedFile     bool
	fileStart, done int64
	total           int64
}

func newTally(c *checker, each func(Object) error) *tally {
	t := &tally{checker: c, each: each, gaps: map[gap]int{}, projects: map[string][]string{}}
	for _, file := range c.tree.Files {
		t.total += file.Size
	}
	return t
}

func (t *tally) add(result judged) error {
	t.advance(result.document)
	for _, v := range result.verdicts {
		v.Index = t.index
		t.index++
		t.count(v)
		t.held = append(t.held, v.Object)
		t.started = t.started || v.Status != Skipped || v.Kind != "" || v.source.File.Excluded
	}
	if !t.started {
		return nil
	}
	for _, object := range t.held {
		if err := t.each(object); err != nil {
			return err
		}
	}
	t.held = t.held[:0]
	return nil
}

func (t *tally) advance(document manifest.Document) {
	if document.File != t.file {
		if t.file != nil {
			t.fileStart += t.file.Size
		}
		t.file, t.index, t.countedFile, t.done = document.File, 0, false, t.fileStart
	}
	t.done += int64(len(document.Text))
	if progress := t.checker.options.Progress; progress != nil {
		progress(min(t.done, t.total), t.total)
	}
}

func (t *tally) count(v *verdict) {
	report.Count(&t.summary, v.Object)
	if !t.countedFile && v.Status != Skipped {
		t.summary.Files++
		t.countedFile = true
	}
	if v.Status == Unchecked {
		if name := index.Defining(v.source.GroupVersionKind().Group, v.Kind); name != "" && !slices.Contains(t.projects[v.APIVersion], name) {
			t.projects[v.APIVersion] = append(t.projects[v.APIVersion], name)
		}
	}
	for _, g := range v.gaps {
		t.gaps[g]++
	}
}

func (t *tally) outcome() (Outcome, error) {
	if !t.started {
		if len(t.held) > 0 {
			return Outcome{}, fmt.Errorf("%w in the input: all was skipped, such as %s (%s)", ErrNoObjects, t.held[0].File, t.held[0].Reason)
		}
		return Outcome{}, fmt.Errorf("%w in the input", ErrNoObjects)
	}
	var lines []Review
	for g, count := range t.gaps {
		lines = append(lines, g.line(count, t.projects[g.subject]))
	}
	slices.SortFunc(lines, func(a, b Review) int { return strings.Compare(a.Message, b.Message) })
	return Outcome{Reviews: append(t.checker.reviews, lines...), Summary: t.summary}, nil
}
