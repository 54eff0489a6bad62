package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// Results come before the tool's rules, which are known only at the end.
const (
	sarifOpening = `{"version":"2.1.0",` +
		`"$schema":"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",` +
		`"runs":[{"columnKind":"unicodeCodePoints","results":[`
	sarifClosing = `]}`
)

type sarifMessage struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID    string          `json:"ruleId"`
	RuleIndex int             `json:"ruleIndex"`
	Level     string          `json:"level"`
	Message   sarifMessage    `json:"message"`
	Locations []sarifLocation `json:"locations"`
	Related   []sarifLocation `json:"relatedLocations,omitempty"`
}

type sarifLocation struct {
	Message  sarifMessage `json:"message,omitzero"`
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine   int `json:"startLine"`
			StartColumn int `json:"startColumn,omitempty"`
			EndColumn   int `json:"endColumn,omitempty"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

type sarifRule struct {
	ID               string       `json:"id"`
	ShortDescription sarifMessage `json:"shortDescription"`
	FullDescription  sarifMessage `json:"fullDescription"`
	Help             sarifMessage `json:"help"`
}

type sarifNotification struct {
	Level   string       `json:"level"`
	Message sarifMessage `json:"message"`
}

type sarifInvocation struct {
	ExecutionSuccessful bool                `json:"executionSuccessful"`
	Notifications       []sarifNotification `json:"toolExecutionNotifications,omitempty"`
}

// sarifRunEnd is the members of a run that follow its results.
type sarifRunEnd struct {
	Tool struct {
		Driver struct {
			Name           string      `json:"name"`
			Version        string      `json:"version,omitempty"`
			InformationURI string      `json:"informationUri"`
			Rules          []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Properties  struct {
		Summary Summary `json:"summary"`
	} `json:"properties"`
}

// maxSARIFResults is the most that GitHub accepts in one run.
const maxSARIFResults = 25_000

// sarifWriter writes SARIF 2.1.0, with what GitHub code scanning requires on top.
type sarifWriter struct {
	results jsonStream
	// held are the warnings and notes, which get the room that the errors leave.
	held           []sarifResult
	written, total int

	toolVersion string
	rules       []sarifRule
}

func newSARIFWriter(out io.Writer, toolVersion string) *sarifWriter {
	return &sarifWriter{
		results:     jsonStream{out: out, opening: sarifOpening},
		toolVersion: toolVersion,
		rules:       []sarifRule{},
	}
}

func (w *sarifWriter) Write(object Object) error {
	for _, finding := range object.Findings {
		rule := cmp.Or(finding.Rule, "finding")
		message := cmp.Or(describe(object, finding), rule)
		if finding.Hint != "" {
			message += "; hint: " + finding.Hint
		}
		result := sarifResult{
			RuleID:    rule,
			RuleIndex: w.ruleIndex(rule),
			Level:     level(finding.Severity, "note"),
			Message:   newSARIFMessage(message),
			Locations: []sarifLocation{newSARIFLocation(object, finding)},
		}
		for _, other := range finding.Related.All() {
			related := newSARIFLocation(Object{}, other.finding())
			related.Message = newSARIFMessage(other.Message)
			result.Related = append(result.Related, related)
		}
		w.total++
		if finding.Severity == Error {
			if err := w.add(result); err != nil {
				return err
			}
		} else if len(w.held) < maxSARIFResults {
			w.held = append(w.held, result)
		}
	}
	return nil
}

func (w *sarifWriter) add(result sarifResult) error {
	if w.written == maxSARIFResults {
		return nil
	}
	w.written++
	return w.results.add(result)
}

func (w *sarifWriter) Close(outcome Outcome) error {
	for _, result := range w.held {
		if err := w.add(result); err != nil {
			return err
		}
	}
	if w.total > w.written {
		message := fmt.Sprintf("left out %s, since GitHub accepts at most %d; -o json has them all", Counted(w.total-w.written, "finding"), maxSARIFResults)
		outcome.Reviews = append(slices.Clip(outcome.Reviews), Review{Message: message})
	}
	invocation := sarifInvocation{ExecutionSuccessful: true}
	for _, review := range outcome.Reviews {
		invocation.Notifications = append(invocation.Notifications,
			sarifNotification{Level: "warning", Message: newSARIFMessage(review.Message)})
	}
	end := sarifRunEnd{Invocations: []sarifInvocation{invocation}}
	end.Tool.Driver.Name = "crdkit"
	end.Tool.Driver.Version = w.toolVersion
	end.Tool.Driver.InformationURI = "https://github.com/crdkit/crdkit"
	end.Tool.Driver.Rules = w.rules
	end.Properties.Summary = outcome.Summary
	return w.results.finish(end, sarifClosing)
}

// ruleIndex lists a rule when it is first used. Rule names are plain words, so
// they describe themselves.
func (w *sarifWriter) ruleIndex(id string) int {
	index := slices.IndexFunc(w.rules, func(rule sarifRule) bool { return rule.ID == id })
	if index < 0 {
		index = len(w.rules)
		title := strings.ReplaceAll(id, "-", " ")
		w.rules = append(w.rules, sarifRule{
			ID:               id,
			ShortDescription: newSARIFMessage(title),
			FullDescription:  newSARIFMessage("crdkit found a problem of this sort: " + title + "."),
			Help:             newSARIFMessage("Each result's message says which object and field to change."),
		})
	}
	return index
}

// Single braces mark a placeholder (section 3.11.5) and "[text](url)" a link (3.11.6).
var sarifMarkup = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func newSARIFMessage(text string) sarifMessage {
	return sarifMessage{Text: sarifMarkup.Replace(escapeWithinLine(text))}
}

func newSARIFLocation(object Object, finding Finding) sarifLocation {
	line, column := position(object, finding)
	var where sarifLocation
	where.Physical.Artifact.URI = artifactURI(fileOf(object, finding))
	// GitHub requires a line even for a finding about a whole file.
	where.Physical.Region.StartLine = max(line, 1)
	where.Physical.Region.StartColumn = column
	if column > 0 && finding.Width > 0 {
		where.Physical.Region.EndColumn = column + finding.Width
	}
	return where
}

func artifactURI(file string) string {
	switch {
	case file == "-" || file == "":
		return "stdin"
	case strings.HasPrefix(file, "/") || filepath.IsAbs(file):
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimLeft(file, "/")}).String()
	}
	return (&url.URL{Path: strings.TrimLeft(strings.TrimPrefix(file, "./"), "/")}).String()
}
