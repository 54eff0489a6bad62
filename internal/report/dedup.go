package report

import "slices"

// dedupWriter shows a finding once, however many builds share the line that causes it.
type dedupWriter struct {
	Writer
	shown   map[Finding]bool
	repeats int
}

func (w *dedupWriter) Write(object Object) error {
	if slices.ContainsFunc(object.Findings, func(f Finding) bool { return f.File != "" }) {
		count := len(object.Findings)
		object.Findings = slices.DeleteFunc(slices.Clone(object.Findings), func(f Finding) bool {
			repeated := w.shown[f]
			w.shown[f] = true
			return repeated
		})
		w.repeats += count - len(object.Findings)
	}
	return w.Writer.Write(object)
}

func (w *dedupWriter) Close(outcome Outcome) error {
	if w.repeats > 0 {
		line := Review{Message: "left out " + Counted(w.repeats, "repeat") + " of the findings above, in other builds or objects; -v shows them"}
		outcome.Reviews = append(slices.Clip(outcome.Reviews), line)
	}
	return w.Writer.Close(outcome)
}
