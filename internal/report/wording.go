package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The phrases here are shared by the formats. Each format escapes them itself.

// position is where a finding is, or failing that where its object is.
func position(object Object, finding Finding) (line, column int) {
	if finding.Line > 0 {
		return finding.Line, max(finding.Column, 0)
	}
	return max(object.Line, 0), 0
}

// fileOf is the file that a finding's position is in.
func fileOf(object Object, finding Finding) string { return cmp.Or(finding.File, object.File) }

// location is file:line:column, as far as they are known.
func location(object Object, finding Finding) string {
	file := fileOf(object, finding)
	switch line, column := position(object, finding); {
	case column > 0:
		return fmt.Sprintf("%s:%d:%d", file, line, column)
	case line > 0:
		return fmt.Sprintf("%s:%d", file, line)
	}
	return file
}

// subject names an object, as in "Deployment shop/web". It is empty for a
// document that did not parse.
func subject(object Object) string {
	name := object.Name
	if name != "" && object.Namespace != "" {
		name = object.Namespace + "/" + name
	}
	if object.Template != "" {
		return joinPresent(" ", object.Kind, name, "(from "+object.Template+")")
	}
	return joinPresent(" ", object.Kind, name)
}

// describe is a finding in one sentence: object, field and message.
func describe(object Object, finding Finding) string {
	name := subject(object)
	if object.App != "" && finding.File != object.File {
		name = joinPresent(" ", name, "(built in "+withoutBrackets(object.App)+")")
	}
	return joinPresent(": ", name, finding.Sentence())
}

// withoutBrackets turns an app's name such as "shop (values-prod.yaml)" into "shop, values-prod.yaml", to go within brackets.
func withoutBrackets(app string) string {
	if !strings.HasSuffix(app, ")") {
		return app
	}
	return strings.NewReplacer(" (", ", ", ")", "").Replace(app)
}

// Sentence is a finding's field and message.
func (f Finding) Sentence() string {
	// The server writes "<nil>" for an error in the whole object.
	if f.Field == "<nil>" || startsWithField(f.Message, f.Field) {
		return f.Message
	}
	return joinPresent(": ", f.Field, f.Message)
}

// startsWithField tells "spec: too big" from "specify a port".
func startsWithField(message, field string) bool {
	rest, found := strings.CutPrefix(message, field)
	return found && (rest == "" || strings.ContainsAny(rest[:1], ": .["))
}

func summaryLine(outcome Outcome) string {
	summary := outcome.Summary
	line := fmt.Sprintf("%d valid, %d invalid, %d unchecked", summary.Valid, summary.Invalid, summary.Unchecked)
	if skipped := summary.Skipped - summary.NotManifests - summary.Remarks; skipped > 0 {
		line += fmt.Sprintf(", %d skipped", skipped)
	}
	if summary.Warnings > 0 {
		line += ", " + Counted(summary.Warnings, "warning")
	}
	if summary.Waived > 0 {
		line += fmt.Sprintf(", %d waived", summary.Waived)
	}
	line += " in " + Counted(summary.Files, "file")
	if summary.NotManifests == 1 {
		line += ", ignoring 1 that is not a manifest"
	} else if summary.NotManifests > 1 {
		line += fmt.Sprintf(", ignoring %d that are not manifests", summary.NotManifests)
	}
	if len(outcome.Apps) > 0 {
		line += fmt.Sprintf("; %d of %s rendered", CountRendered(outcome.Apps), Counted(len(outcome.Apps), "app"))
	}
	return line
}

// countsOf is as in "2 errors, 1 warning".
func countsOf(object Object) string {
	counts := map[Severity]int{}
	for _, finding := range object.Findings {
		counts[finding.Severity]++
	}
	var parts []string
	for _, severity := range []Severity{Error, Warning, Info} {
		if counts[severity] > 0 {
			parts = append(parts, Counted(counts[severity], level(severity, "note")))
		}
	}
	return strings.Join(parts, ", ")
}

// describeRelated is one line for each of a finding's related places.
func describeRelated(finding Finding) (lines []string) {
	for _, other := range finding.Related.All() {
		lines = append(lines, location(Object{}, other.finding())+": "+other.Message)
	}
	return lines
}

func (l Location) finding() Finding { return Finding{File: l.File, Line: l.Line, Column: l.Column} }

// FirstFew names the first items of a list, and counts the rest.
func FirstFew(items []string, few int) string {
	if len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
}

// Counted is a number with its noun, as in "2 files".
func Counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// level is a severity as a format spells it. The formats differ only in their word for Info.
func level(severity Severity, info string) string {
	switch severity {
	case Warning:
		return "warning"
	case Info:
		return info
	}
	return "error"
}

func joinPresent(separator string, parts ...string) string {
	present := slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(present, separator)
}
