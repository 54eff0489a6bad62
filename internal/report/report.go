// Package report holds the one finding type that every command shares, and
// writes it in each output format.
package report

// Severity says whether a finding fails a run.
type Severity string

const (
	// Error marks what makes the object invalid.
	Error Severity = "error"
	// Warning marks something worth a look. It leaves the status alone.
	Warning Severity = "warning"
	// Info marks what is shown only on request, such as a safe change.
	Info Severity = "info"
)

// Status is the verdict on one object.
type Status string

const (
	// Valid means that the server would accept the object.
	Valid Status = "valid"
	// Invalid means that it would not, or that the object cannot be sent.
	Invalid Status = "invalid"
	// Unchecked means that no definition of the object's kind is known, or that
	// it is a kustomization or a file that could not be read in full.
	Unchecked Status = "unchecked"
	// Skipped means that it is not sent to a server, or was left out on request.
	Skipped Status = "skipped"
)

// Finding is one thing to say about an object.
type Finding struct {
	Severity Severity `json:"severity"`
	// Rule is a stable name for the sort of finding, such as "invalid-value".
	Rule string `json:"rule"`
	// Field and Message are the server's own words wherever it has any.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	// Hint is crdkit's advice.
	Hint string `json:"hint,omitempty"`
	// File is set in an object that an app rendered: it is where the field was written.
	File string `json:"file,omitempty"`
	// Line and Column count from 1, Column in characters. For an absent field
	// they are those of its nearest parent.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Excerpt is the text of that line. It is empty where it may hold a secret.
	Excerpt string `json:"-"`
	// Width is how many characters of Excerpt, from Column on, are underlined.
	Width int `json:"-"`
	// Related lists other places that have a part in it, such as the template that uses a value.
	Related Related `json:"related,omitzero"`
}

// Object is the verdict on one object, or on a document or file that holds none.
type Object struct {
	// File is the path as reached from the argument, with forward slashes, or
	// "-" for standard input.
	File string `json:"file"`
	// Index counts the file's objects from 0, with lists flattened and empty
	// documents left out.
	Index      int    `json:"index"`
	Line       int    `json:"line,omitempty"`
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	// Template is the Helm template that the object was rendered from.
	Template string `json:"template,omitempty"`
	// App names the app that rendered the object. It is empty for a file that is applied as it is.
	App    string `json:"app,omitempty"`
	Status Status `json:"status"`
	// Reason says why the object was skipped, unchecked or checked only in part.
	Reason   string    `json:"reason,omitempty"`
	Findings []Finding `json:"findings"`
}

// Review names something that was not checked, or only in part.
type Review struct {
	Message string `json:"message"`
}

// Summary counts the objects of a run by status.
type Summary struct {
	Valid     int `json:"valid"`
	Invalid   int `json:"invalid"`
	Unchecked int `json:"unchecked"`
	Skipped   int `json:"skipped"`
	// NotManifests counts those of the Skipped that are files or folders without any manifest.
	NotManifests int `json:"notManifests,omitempty"`
	// Waived counts the findings that a waiver took out.
	Waived int `json:"waived,omitempty"`
	// Remarks counts those of the Skipped that are only there for their findings, such as an app's.
	Remarks int `json:"-"`
	// Warnings counts findings, not objects.
	Warnings int `json:"-"`
	// Files counts the files that the objects came from.
	Files int `json:"-"`
}

// Outcome is what can be said only once every object has been seen.
type Outcome struct {
	Reviews []Review `json:"reviews,omitempty"`
	Apps    []App    `json:"apps,omitempty"`
	Summary Summary  `json:"summary"`
}
