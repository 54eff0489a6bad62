package upstream

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// HelmTemplateError is why a template did not parse or execute.
type HelmTemplateError struct {
	// Calls lead from the file that was rendered to the error. Helm gives only the first for required and fail.
	Calls []HelmCall
	Cause string
	// Parse is set if the template does not parse, Refused if it called required or fail, and Nil if it used a value that is not there.
	Parse, Refused, Nil bool
}

// HelmCall is a place in a template. Column counts bytes from 0.
type HelmCall struct {
	Template     string
	Line, Column int
	Expression   string
}

var (
	helmStopped = lazyregexp.New(`(?s)^(parse|execution) error at \((.+?):(\d+)(?::(\d+))?\): (.*)$`)
	helmCall    = lazyregexp.New(`(?s)(?:^|\n|template: )([^\s:][^\n:]*):(\d+):(\d+):?\s+executing "[^\n]*?" at <(.*?)>:\s+`)
	helmNil     = lazyregexp.New(`nil pointer|untyped nil|invalid value; expected|got interface \{\}|on zero Value|nil data; no entry|<nil>|is nil, not`)
	helmTpl     = lazyregexp.New(`(?s)(error during tpl function execution for|cannot parse template) "(?:[^"\\]|\\.)*":?\s*(template: [^\s:]+:\d+: )?`)
	helmStarted = lazyregexp.New(` started at \S+:(\d+)$`)
)

// HelmTemplate reads an error of Helm's engine. The Cause never holds the text that tpl was given.
func HelmTemplate(message string) (e HelmTemplateError) {
	if match := helmStopped().FindStringSubmatch(message); match != nil {
		e = HelmTemplateError{Cause: match[5], Parse: match[1] == "parse", Refused: match[1] != "parse"}
		if started := helmStarted().FindStringSubmatch(e.Cause); started != nil && e.Parse {
			match[3], e.Cause = started[1], strings.TrimSuffix(e.Cause, started[0])
		}
		e.Calls = []HelmCall{{Template: match[2], Line: number(match[3]), Column: number(match[4])}}
		return e
	}
	message = helmTpl().ReplaceAllString(message, "")
	e.Cause = message
	for _, at := range helmCall().FindAllStringSubmatchIndex(message, -1) {
		group := func(i int) string { return message[at[2*i]:at[2*i+1]] }
		e.Calls, e.Cause = append(e.Calls, HelmCall{group(1), number(group(2)), number(group(3)), group(4)}), message[at[1]:]
	}
	e.Cause = strings.Replace(strings.Join(strings.Fields(e.Cause), " "), "error calling include: template: no template", "no template", 1)
	e.Cause, _, _ = strings.Cut(e.Cause, ` associated with template "`)
	e.Nil = helmNil().MatchString(e.Cause)
	return e
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // none is 0
	return n
}

var (
	helmNotYAML     = lazyregexp.New(`^YAML parse error on (.+?): error (?:converting YAML to JSON|unmarshaling JSON)`)
	helmStructField = lazyregexp.New(`Go struct field \w*\.(\S+) of type`)
	helmDecoding    = lazyregexp.New(`^.*(while decoding JSON: (json: )?|error converting YAML to JSON: (yaml: )?(line \d+: )?)`)
	helmGoType      = lazyregexp.New(`^cannot unmarshal (\w+).* of type (\[\]|map|struct|\w+\.|)(.*)$`)
)

// HelmNotYAML returns the template whose output Helm could not read.
func HelmNotYAML(message string) (template string) { return firstGroup(helmNotYAML(), message) }

// HelmDecoding returns the cause of an error in reading YAML, and the field of the wrong type, if there is one.
func HelmDecoding(message string) (field, cause string) {
	cause = helmDecoding().ReplaceAllString(message, "")
	if match := helmGoType().FindStringSubmatch(cause); match != nil {
		wanted := map[string]string{"": match[3], "[]": "list"}[match[2]]
		cause = "must be a " + cmp.Or(wanted, "map") + ", and is of type " + match[1]
	}
	return firstGroup(helmStructField(), message), cause
}

var helmMetadata = lazyregexp.New(`^validation: (?:chart\.metadata\.(\w+)|(maintainers)|.*(dependenc))?`)

// HelmMetadata returns the key of a Chart.yaml that Helm refuses, if it names one, and why.
func HelmMetadata(message string) (key, cause string) {
	if match := helmMetadata().FindStringSubmatch(message); match != nil {
		key = match[1] + match[2] + strings.Replace(match[3], "dependenc", "dependencies", 1)
	}
	return key, strings.TrimPrefix(message, "validation: ")
}

var schemaValue = lazyregexp.New(`(?s)^'.*' (does not match pattern|is not valid \S+?)(: .*$| )|^(\w+): got [^ ]+, want`)

// WithoutSchemaValue takes the value out of a JSON Schema's message, which may print it in a form of its own.
func WithoutSchemaValue(message string) string {
	match := schemaValue().FindStringSubmatch(message)
	switch {
	case match == nil:
		return message
	case match[3] != "":
		return match[3] + ": want" + message[len(match[0]):]
	}
	return strings.TrimSpace("the value " + match[1] + " " + message[len(match[0]):])
}

// BlamesKey recognises a finding about a field's name, as opposed to its value.
func BlamesKey(message string) bool {
	return strings.HasPrefix(message, "unknown field") || strings.HasPrefix(message, "duplicate field")
}

// QuotesValue recognises an "Invalid value" error for a string or a number.
func QuotesValue(message, value string) bool {
	quoted, _ := InvalidString(message)
	return quoted == value || strings.HasPrefix(message, "Invalid value: "+value+":")
}

// WrongType recognises a value that is not of its field's type.
func WrongType(message string) bool {
	return strings.Contains(message, "cannot unmarshal") || strings.Contains(message, "must be of type")
}
