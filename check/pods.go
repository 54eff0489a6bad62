package check

import (
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

// judgesPods is false where a value that is not known might explain why Pods are refused.
func (j *judge) judgesPods() bool {
	if j.options.NoBuild || j.options.Rules[dryrun.PodsRefused] == Off || len(j.write.Unknown)+len(j.source.Encrypted) > 0 {
		return false
	}
	return j.app == nil || j.app.Uncertain == nil || !j.app.Uncertain(j.source.Document().Number())
}

// warnOfPods says nothing of a workload that has an error itself.
func (j *judge) warnOfPods(causes []dryrun.Cause, secrets *report.Secrets) {
	if slices.ContainsFunc(j.Findings, isError) {
		return
	}
	for _, cause := range causes {
		j.add(Warning, cause, secrets)
	}
}
