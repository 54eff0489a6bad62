package waiver_test

import (
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/report/waiver"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func invalidJob(findings ...report.Finding) report.Object {
	return report.Object{File: "east/kustomization.yaml", APIVersion: "batch/v1", Kind: "Job", Namespace: "yard", Name: "move-1", Status: report.Invalid, Findings: findings}
}

func TestAllThatIsGivenMustMatch(t *testing.T) {
	job := invalidJob(report.Finding{Severity: report.Error, Rule: "required", Field: "spec.template.spec.containers[1].image", File: "../base/jobs/move.yaml"})
	for w, want := range map[waiver.Waiver]bool{
		{Rule: "required"}: true, {Rule: "require"}: false,
		{Kind: "Job.batch"}: true, {Kind: "job", Name: "move-*", Namespace: "y*"}: true, {Kind: "Job", Name: "move"}: false, {Namespace: "dock"}: false,
		{Field: "spec.template"}: true, {Field: "spec.template.spec.containers[*].image"}: true, {Field: "spec.temp"}: false, {Field: "template"}: false,
		{File: "move.yaml"}: true, {File: "jobs"}: true, {File: "./east/"}: true, {File: "/repo/base/**/*.yaml"}: true, {File: "/repo/apps/base"}: false,
	} {
		w.Reason = "why"
		set := Must(waiver.NewSet([]waiver.Waiver{w}, "/repo/apps"))(t)
		got, waived := set.Apply(job)
		unmatched := set.Reviews(func(waiver.Waiver) bool { return true })
		if (waived == 1) != want || (got.Status == report.Valid) != want || (len(unmatched) == 0) != want {
			t.Errorf("%+v: got %+v and %v, want a match: %t", w, got, unmatched, want)
		}
	}
}

func TestWhatWasNeverJudgedDoesNotBecomeValid(t *testing.T) {
	set := Must(waiver.NewSet([]waiver.Waiver{{Rule: "syntax", Reason: "why"}}, "/"))(t)
	syntax, other := report.Finding{Severity: report.Error, Rule: "syntax"}, report.Finding{Severity: report.Error, Rule: "required"}
	for want, object := range map[report.Status]report.Object{report.Unchecked: invalidJob(syntax), report.Invalid: invalidJob(other, syntax)} {
		if got, _ := set.Apply(object); got.Status != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestAWaiverNeedsAReasonAndOneMoreKey(t *testing.T) {
	for want, w := range map[string]waiver.Waiver{"a reason": {Kind: "Job"}, "one of rule": {Reason: "why"}, "not a glob": {Name: "[", Reason: "why"}} {
		if _, err := waiver.NewSet([]waiver.Waiver{w}, "/"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", w, err, want)
		}
	}
}
