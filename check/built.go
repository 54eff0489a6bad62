package check

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
)

// failBuild gives the verdict on a build that has no output.
func (v *verdict) failBuild(failure *kustomize.Failure) {
	v.APIVersion, v.Kind = "kustomize.config.k8s.io/v1beta1", "Kustomization"
	if failure.NotTried {
		v.Status = Unchecked
		v.leaveOut(gap{notBuilt(failure), v.File})
		return
	}
	v.Findings = append(v.Findings, placed(Finding{Severity: Error, Rule: "build", Message: failure.Message, Hint: failure.Hint}, failure.Place))
}

// traceFindings moves findings from a build's output to where their fields were written.
func (v *verdict) traceFindings() {
	v.Line = 1
	for i, found := range v.Findings {
		if found.File != "" {
			continue
		}
		place := v.build.Trace(found.Line, found.Column, found.Message)
		if found.Excerpt == "" { // it may hold a secret
			place.Excerpt = ""
		}
		v.Findings[i] = placed(found, place)
	}
}

func placed(found Finding, place kustomize.Place) Finding {
	found.File, found.Line, found.Column, found.Width, found.Excerpt = place.File, place.Line, place.Column, place.Width, place.Excerpt
	return found
}

// noteUnset finds the Flux variables that have no value, before judging changes the object.
func (v *verdict) noteUnset() {
	v.unsetFields, v.unsetNames = v.build.Unset(v.source)
	for _, name := range v.unsetNames {
		v.leaveOut(gap{noValue(name), "${" + name + "}"})
	}
}

// dependsOnUnset says whether a cause may come from a variable that was left as written.
func (v *verdict) dependsOnUnset(cause dryrun.Cause) bool {
	return cause.Rule != dryrun.UnknownField && slices.ContainsFunc(v.unsetFields, func(field string) bool { return dryrun.Within(cause.Field, field) }) ||
		slices.ContainsFunc(v.unsetNames, func(name string) bool { return strings.Contains(cause.Message, "${"+name) })
}
