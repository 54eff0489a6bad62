package report

import "io"

// jsonWriter lists every object, for programs.
type jsonWriter struct {
	objects jsonStream
}

func newJSONWriter(out io.Writer) *jsonWriter {
	return &jsonWriter{objects: jsonStream{out: out, opening: `{"objects":[`}}
}

func (w *jsonWriter) Write(object Object) error {
	if object.Findings == nil {
		object.Findings = []Finding{}
	}
	return w.objects.add(object)
}

func (w *jsonWriter) Close(outcome Outcome) error {
	// An array even when empty, so that a script can loop over it.
	return w.objects.finish(struct {
		Reviews []Review `json:"reviews"`
		Apps    []App    `json:"apps"`
		Summary Summary  `json:"summary"`
	}{append([]Review{}, outcome.Reviews...), append([]App{}, outcome.Apps...), outcome.Summary}, "")
}
