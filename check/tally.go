package check

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/crd/vendoring/index"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// tally numbers and counts verdicts as they come, in order, and passes them on.
type tally struct {
	run  *run
	each func(Object) error

	summary Summary
	reviews map[review]int
	// projects would define the unchecked kinds of an apiVersion.
	projects map[string][]string
	// held are the verdicts that wait until the report has started, with an object that is judged or that the
	// user asked to skip. If there is none, the run fails, and must not have printed half a report.
	held    []Object
	started bool
	// judgedNothing is set if only a deletion has started the report.
	judgedNothing bool

	file                      *manifest.File
	index                     int
	countedFile, hasTemplates bool
	fileStart, done           int64
	total                     int64
}

func newTally(r *run, each func(Object) error) *tally {
	t := &tally{run: r, each: each, reviews: map[review]int{}, projects: map[string][]string{}, started: r.unchanged > 0}
	for _, file := range r.judged.Files {
		t.total += file.Size
	}
	return t
}

func (t *tally) add(result judged) error {
	t.advance(result.document)
	for _, v := range result.verdicts {
		v.Index = t.index
		t.index++
		if v.templated {
			v.asTemplate(t.file, !t.hasTemplates)
			t.hasTemplates = true
		}
		isRemark := v.Status == Skipped && len(v.Findings) > 0
		if v.Object = t.applyRulesAndWaivers(v.Object); isRemark && v.Status == Skipped {
			t.summary.Remarks++
		}
		t.count(v)
		t.held = append(t.held, v.Object)
		t.started = t.started || v.Status != Skipped || v.Reason == kindSkipped || t.file.Excluded && t.file.Named()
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

// addDeletions ends the report with the objects that are gone.
func (t *tally) addDeletions() error {
	if t.run.previous == nil {
		return nil
	}
	var file *manifest.File
	for _, entry := range t.run.previous.deletions {
		if file == nil || file.Path != entry.File {
			file = &manifest.File{Path: entry.File}
		}
		t.judgedNothing = t.judgedNothing || !t.started
		t.started = true
		if err := t.add(judged{manifest.Document{File: file}, []verdict{{Object: entry}}}); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) advance(document manifest.Document) {
	if document.File != t.file {
		if t.file != nil {
			t.fileStart += t.file.Size
		}
		t.file, t.index, t.countedFile, t.hasTemplates, t.done = document.File, 0, false, false, t.fileStart
	}
	t.done += int64(len(document.Text))
	if progress := t.run.options.Progress; progress != nil {
		progress(min(t.done, t.total), t.total)
	}
}

func (t *tally) count(v verdict) {
	report.Count(&t.summary, v.Object)
	if v.Status == Skipped && manifest.IsNoManifest(v.Reason) {
		t.summary.NotManifests++
	}
	if !t.countedFile && v.Status != Skipped {
		t.summary.Files++
		t.countedFile = true
	}
	if v.Status == Unchecked {
		if name := index.Defining(schema.FromAPIVersionAndKind(v.APIVersion, v.Kind).Group, v.Kind); name != "" && !slices.Contains(t.projects[v.APIVersion], name) {
			t.projects[v.APIVersion] = append(t.projects[v.APIVersion], name)
		}
	}
	for _, r := range v.reviews {
		t.reviews[r]++
	}
}

func (t *tally) outcome() (Outcome, error) {
	switch {
	case t.started:
		reviews := slices.Concat(t.run.runReviews, reviewLines(t.reviews, t.projects))
		if t.run.unchanged == 0 { // a waiver may be for what was left out
			reviews = append(reviews, t.run.waivers.Reviews(mayMatch)...)
		}
		outcome := Outcome{Reviews: reviews, Apps: t.run.judged.Report(), Summary: t.summary}
		if t.judgedNothing {
			return outcome, ErrOnlyDeletions
		}
		return outcome, nil
	case len(t.run.runReviews) > 0:
		return Outcome{}, fmt.Errorf("%w in the input: %s", ErrNoObjects, t.run.runReviews[0].Message)
	case len(t.held) > 0:
		return Outcome{}, fmt.Errorf("%w in the input: everything was skipped, such as %s (%s)", ErrNoObjects, t.held[0].File, t.held[0].Reason)
	}
	return Outcome{}, fmt.Errorf("%w in the input", ErrNoObjects)
}
