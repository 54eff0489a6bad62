package dryrun

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/storage/names"
)

// answer gathers what a write met with, and goes on where the server stopped.
func (w *write) answer(ctx context.Context) Answer {
	a := Answer{Previous: w.previous}
	counted := func(causes []Cause) []Cause {
		kept := w.counted(causes)
		a.Ignored += len(causes) - len(kept)
		return kept
	}
	decoding := counted(slices.Concat(w.decoded.unknown, w.decoded.malformed))
	refusals := counted(besides(w.causes, w.decoded.malformed))
	// If only causes that do not count kept the CEL rules from running, they run now.
	if len(refusals) == 1 && refusals[0].StopsRules() {
		refusals = nil
		for _, fault := range w.rules(ctx, w.object, w.live) {
			refusals = append(refusals, fieldCause(fault.Type, fault.Field, fault.ErrorBody()))
		}
		refusals = counted(besides(refusals, w.decoded.malformed))
	}
	if w.object != nil && !w.validated {
		w.causes = nil
		w.refuse(w.validate(w.context(ctx, "create"), w.object))
		refusals = append(refusals, counted(w.causes)...)
	}
	a.Causes, a.Warnings = append(decoding, refusals...), counted(w.warnings)
	return a
}

// counted drops the causes that the request ignores.
func (w *write) counted(causes []Cause) []Cause {
	return slices.DeleteFunc(slices.Clone(causes), func(c Cause) bool { return w.ignore != nil && !c.StopsRules() && w.ignore(c) })
}

// besides drops the causes that lie in malformed values, since they are about
// what was put in their place.
func besides(causes, malformed []Cause) []Cause {
	if len(malformed) == 0 {
		return causes
	}
	replaced := map[string]bool{}
	for _, cause := range malformed {
		replaced[dotted(cause.Field)] = true
	}
	return slices.DeleteFunc(causes, func(cause Cause) bool {
		for path := dotted(cause.Field); path != ""; path = path[:max(strings.LastIndexByte(path, '.'), 0)] {
			if replaced[path] {
				return true
			}
		}
		return false
	})
}

var generatedUID = regexp.MustCompile(`(controller-uid":"|}: must be ')[0-9a-f-]{36}`)

// steady replaces what the server picks at random, so that runs can be compared.
func steady(causes []Cause, generateName string) {
	for i := range causes {
		causes[i].Message = generatedUID.ReplaceAllString(causes[i].Message, "${1}00000000-0000-0000-0000-000000000000")
	}
	if generateName == "" || len(causes) == 0 {
		return
	}
	prefix := strings.ToValidUTF8(generateName[:min(len(generateName), names.MaxGeneratedNameLength)], "")
	generatedName := regexp.MustCompile(`("` + regexp.QuoteMeta(prefix) + `)[bcdfghjklmnpqrstvwxz2456789]{5}"`)
	for i := range causes {
		causes[i].Message = generatedName.ReplaceAllString(causes[i].Message, `${1}xxxxx"`)
	}
}
