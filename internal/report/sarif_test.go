package report

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestSARIFStaysWithinGitHubsLimitAndKeepsErrors(t *testing.T) {
	noisy := Object{File: "a.yaml", Findings: slices.Repeat([]Finding{{Severity: Warning, Message: "old"}}, maxSARIFResults+5)}
	broken := Object{File: "b.yaml", Findings: []Finding{{Severity: Error, Message: "wrong"}}}
	var out bytes.Buffer
	if err := writeAll(&out, "sarif", Options{}, []Object{noisy, broken}, Outcome{}); err != nil {
		t.Fatal(err)
	}
	var log struct {
		Runs []struct {
			Results     []sarifResult
			Invocations []sarifInvocation
		}
	}
	if err := json.Unmarshal(out.Bytes(), &log); err != nil {
		t.Fatal(err)
	}
	run := log.Runs[0]
	if len(run.Results) != 25_000 || run.Results[0].Level != "error" {
		t.Errorf("got %d results, the first of level %s", len(run.Results), run.Results[0].Level)
	}
	if notes := run.Invocations[0].Notifications; len(notes) != 1 || !strings.Contains(notes[0].Message.Text, "left out 6 findings") {
		t.Errorf("got the notifications %v", notes)
	}
}
