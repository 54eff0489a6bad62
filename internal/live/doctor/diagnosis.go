package doctor

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
)

// Diagnosis is the result for one CRD.
type Diagnosis struct {
	CRD string
	// Layer is the first layer that has errors, if any. Later layers are not examined.
	Layer  string
	Errors []Error
	// Infos are findings that a healthy cluster can have too.
	Infos []report.Finding
	// Reviews name what could not be examined.
	Reviews []report.Review
}

// Error is a finding with the lines from the cluster that show it. Its Hint is the next step.
type Error struct {
	report.Finding
	Evidence []string
}

func newError(rule, message, hint string, evidence ...string) Error {
	return Error{
		report.Finding{Severity: report.Error, Rule: rule, Message: message, Hint: hint},
		slices.DeleteFunc(evidence, func(line string) bool { return line == "" }),
	}
}

// Object is the diagnosis for package report's writers, with the evidence in each message.
func (d Diagnosis) Object(index int) report.Object {
	object := report.Object{File: "cluster", Index: index, Kind: "CustomResourceDefinition", Name: d.CRD, Status: report.Valid}
	for _, e := range d.Errors {
		if len(e.Evidence) > 0 {
			e.Message += " (" + strings.Join(e.Evidence, "; ") + ")"
		}
		object.Status, object.Findings = report.Invalid, append(object.Findings, e.Finding)
	}
	object.Findings = append(object.Findings, d.Infos...)
	if len(d.Reviews) > 0 {
		object.Reason = "it was examined only in part"
	}
	return object
}

// MarshalJSON writes the released fields of doctor -o json, which differ from the other commands'.
func (d Diagnosis) MarshalJSON() ([]byte, error) {
	type jsonError struct {
		Rule     string   `json:"rule"`
		Problem  string   `json:"problem"`
		Evidence []string `json:"evidence,omitempty"`
		Next     string   `json:"next"`
	}
	out := struct {
		CRD         string      `json:"crd"`
		Layer       string      `json:"layer,omitempty"`
		Errors      []jsonError `json:"faults,omitempty"`
		Notes       []string    `json:"notes,omitempty"`
		NotExamined []string    `json:"notExamined,omitempty"`
	}{CRD: d.CRD, Layer: d.Layer}
	for _, e := range d.Errors {
		out.Errors = append(out.Errors, jsonError{e.Rule, e.Message, e.Evidence, e.Hint})
	}
	for _, info := range d.Infos {
		out.Notes = append(out.Notes, info.Message)
	}
	for _, review := range d.Reviews {
		out.NotExamined = append(out.NotExamined, review.Message)
	}
	return json.Marshal(out)
}
