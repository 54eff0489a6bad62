package report

import (
	"fmt"
	"slices"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// groupWriter shows a warning once, with a count, however many objects have it.
// From the first warning on it holds what it is given, since the count is known only at the end.
type groupWriter struct {
	Writer
	held   []Object
	groups map[warningKey]*group
}

type warningKey struct{ rule, field, message, hint string }

type group struct {
	// first is the finding that is shown, within held.
	first *Finding
	// holder is the index of its object there.
	holder, objects int
}

// fewRepeats is how many of the other places are named.
const fewRepeats = 2

var listIndex = lazyregexp.New(`\[\d+\]`)

func (w *groupWriter) Write(object Object) error {
	if len(w.held) == 0 && !slices.ContainsFunc(object.Findings, func(f Finding) bool { return f.Severity == Warning }) {
		return w.Writer.Write(object)
	}
	all, number := object.Findings, len(w.held)
	object.Findings = make([]Finding, 0, len(all))
	counted := map[*group]bool{}
	for _, f := range all {
		key := warningKey{f.Rule, listIndex().ReplaceAllString(f.Field, "[]"), f.Message, f.Hint}
		g := w.groups[key]
		// Repeats within the first object are shown, since each has its own line there.
		if f.Severity != Warning || g == nil || g.holder == number && counted[g] {
			object.Findings = append(object.Findings, f)
			if f.Severity == Warning && g == nil {
				g = &group{first: &object.Findings[len(object.Findings)-1], holder: number, objects: 1}
				w.groups[key], counted[g] = g, true
			}
		} else if !counted[g] {
			if g.objects, counted[g] = g.objects+1, true; g.objects <= 1+fewRepeats {
				line, column := position(object, f)
				g.first.Related = g.first.Related.With(Position{File: fileOf(object, f), Line: line, Column: column}, "the same in "+subject(object))
			}
		}
	}
	if len(object.Findings) > 0 {
		w.held = append(w.held, object)
	}
	return nil
}

func (w *groupWriter) Close(outcome Outcome) error {
	for _, g := range w.groups {
		if g.objects > 1+fewRepeats {
			g.first.Message += fmt.Sprintf(" (on %d objects; -v shows each)", g.objects)
		} else if g.objects > 1 {
			g.first.Message += fmt.Sprintf(" (on %d objects)", g.objects)
		}
	}
	for _, object := range w.held {
		if err := w.Writer.Write(object); err != nil {
			return err
		}
	}
	return w.Writer.Close(outcome)
}
