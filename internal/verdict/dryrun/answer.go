package dryrun

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// answer collects the errors of a write that was sent.
func (w *write) answer(ctx context.Context, request Request) Answer {
	var decoding []Cause
	for _, m := range slices.Concat(w.decoded.unknown, w.decoded.malformed) {
		decoding = append(decoding, m.Cause)
	}
	causes, ignored := w.validationErrors(ctx)
	a := Answer{Causes: w.dropIgnored(decoding), Warnings: w.dropIgnored(w.warnings), Previous: w.previous}
	a.Ignored = ignored + len(decoding) - len(a.Causes) + len(w.warnings) - len(a.Warnings)
	causes, a.FollowOn = w.splitFollowOn(ctx, request, causes)
	w.explainImmutable(ctx, causes)
	w.noteMutation(causes, a.Warnings)
	a.Causes = append(a.Causes, causes...)
	return a
}

// noteMutation marks what the server said of an object that is no longer as it was written.
func (w *write) noteMutation(causes, warnings []Cause) {
	if !w.mutated {
		return
	}
	for i := range causes {
		causes[i].AfterPolicy, causes[i].Hint = true, cmp.Or(causes[i].Hint, "a MutatingAdmissionPolicy changed the object first")
	}
	for i := range warnings {
		warnings[i].AfterPolicy = true
	}
}

// validationErrors returns the errors of all stages after decoding. It runs the
// stages that the server skipped because of an earlier error.
func (w *write) validationErrors(ctx context.Context) (causes []Cause, ignored int) {
	count := func(found []Cause) []Cause {
		kept := w.dropIgnored(found)
		ignored += len(found) - len(kept)
		return kept
	}
	causes = count(dropCausesUnder(w.withTiedCostContributors(w.causes), w.decoded.malformed))
	// If only ignored errors kept the CEL rules from running, they run now.
	if len(causes) == 1 && causes[0].StopsRules() {
		causes = nil
		for _, err := range w.rules(ctx, w.object, w.live) {
			causes = append(causes, fieldCause(err.Type, err.Field, err.ErrorBody()))
		}
		causes = count(dropCausesUnder(causes, w.decoded.malformed))
	}
	causes = withoutPartialRuleResults(causes)
	if w.object != nil && !w.validated {
		w.causes = nil
		w.refuse(w.validate(w.context(ctx, "create"), w.object))
		causes = append(causes, count(w.causes)...)
	}
	return causes, ignored
}

func (w *write) ignores(cause Cause) bool {
	return w.ignore != nil && !cause.StopsRules() && w.ignore(cause)
}

func (w *write) dropIgnored(causes []Cause) []Cause {
	return slices.DeleteFunc(slices.Clone(causes), w.ignores)
}

// dropCausesUnder drops the errors within malformed values. They are about the
// values that replaced those.
func dropCausesUnder[T interface{ field() string }](causes []T, malformed []decodeError) []T {
	if len(malformed) == 0 {
		return causes
	}
	replaced := map[string]bool{}
	for _, m := range malformed {
		replaced[dotted(m.Field)] = true
	}
	return slices.DeleteFunc(causes, func(cause T) bool {
		for path := dotted(cause.field()); path != ""; path = path[:max(strings.LastIndexByte(path, '.'), 0)] {
			if replaced[path] {
				return true
			}
		}
		return false
	})
}
