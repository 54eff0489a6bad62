// Package upstream holds every match on the English messages of Kubernetes and of
// the other code that crdkit imports.
//
// A new release may reword any of them, so each function has a test that provokes
// the real message. The tests of the API server's messages are in package dryrun,
// which links the server.
package upstream

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// SecretRedacted is what the server prints in place of a Secret's value.
const SecretRedacted = "<secret contents redacted>"

// InvalidString returns the string that an "Invalid value" error quotes.
func InvalidString(message string) (value string, ok bool) {
	value, _, ok = cutQuoted(strings.TrimPrefix(message, "Invalid value: "))
	return value, ok
}

// SupportedValues returns the string that an "Unsupported value" error quotes, and those that it lists.
func SupportedValues(message string) (typed string, supported []string) {
	rest, isUnsupported := strings.CutPrefix(message, "Unsupported value: ")
	typed, rest, isString := cutQuoted(rest)
	rest, hasList := strings.CutPrefix(rest, ": supported values: ")
	if !isUnsupported || !isString || !hasList {
		return "", nil
	}
	for value, rest, ok := cutQuoted(rest); ok; value, rest, ok = cutQuoted(strings.TrimPrefix(rest, ", ")) {
		supported = append(supported, value)
	}
	return typed, supported
}

func cutQuoted(text string) (value, rest string, ok bool) {
	quoted, _ := strconv.QuotedPrefix(text)
	value, err := strconv.Unquote(quoted)
	return value, text[len(quoted):], err == nil
}

// WantsString recognises a type error for a field that takes a string.
func WantsString(message string) bool {
	return strings.Contains(message, "of type string") || strings.Contains(message, "must be a string")
}

// GotBoolean recognises a type error for a value that is a boolean.
func GotBoolean(message string) bool {
	return strings.Contains(message, "unmarshal bool") || strings.Contains(message, `"boolean"`)
}

// GotNull recognises a type error for a value that is null.
func GotNull(message string) bool { return strings.Contains(message, `"null"`) }

var decodedValue = lazyregexp.New(`(unmarshal number) \S+( into)|(invalid character) '(?:\\.+?|.)'`)

// WithoutDecodedValue removes what the JSON decoder repeats of its input: a number
// that does not fit its field, or a character that it did not expect.
func WithoutDecodedValue(message string) string {
	return decodedValue().ReplaceAllString(message, "$1$2$3")
}

// InvalidConfigKey recognises an error in a key of a ConfigMap or Secret, as opposed to its value.
func InvalidConfigKey(message string) bool { return strings.Contains(message, "a valid config key") }

// InvalidTLSPair recognises the warning that a TLS Secret's certificate and key do not parse.
func InvalidTLSPair(message string) bool { return strings.HasPrefix(message, "tls: ") }

// SelectorMismatch recognises the error that a workload's selector does not select its own Pods.
func SelectorMismatch(message string) bool {
	return strings.Contains(message, "`selector` does not match template `labels`")
}

var jobUID = lazyregexp.New(`(controller-uid":"|}: must be ')[0-9a-f-]{36}`)

// ReplaceJobUID replaces the UID that errors in a Job's labels and selector quote.
func ReplaceJobUID(message, with string) string {
	return jobUID().ReplaceAllString(message, "${1}"+with)
}

var immutable = lazyregexp.New(`(?i)immutable|(may|can|must) ?not (be )?(change|update|modif)|updates? to .* forbidden|self == oldSelf|oldSelf == self`)

// Immutable recognises the error that an update changes what must stay the same. It
// also knows the usual words of CRDs' rules.
func Immutable(message string) bool { return immutable().MatchString(message) }

var immutableForFlux = lazyregexp.New(`is\simmutable|immutable\sfield`)

// ImmutableForFlux recognises the messages that IsImmutableError of
// github.com/fluxcd/pkg/ssa does, for errors of any status.
func ImmutableForFlux(message string) bool { return immutableForFlux().MatchString(message) }

var schemaKeyword = lazyregexp.New(` in body should (be less than|be greater than|be a multiple of|be at least|have at least|match)`)

// SchemaKeyword returns the words for the schema keyword that a value failed, without
// its limit. It is empty unless the keyword is one that only the message tells apart.
func SchemaKeyword(message string) string { return schemaKeyword().FindString(message) }

// RulesNotChecked recognises the note that schema errors kept the CEL rules from running.
func RulesNotChecked(message string) bool {
	return strings.Contains(message, "some validation rules were not checked because the object was invalid")
}

// RuleNotEvaluated recognises a CEL rule that could not run, as opposed to one that was false.
func RuleNotEvaluated(message string) bool {
	return strings.Contains(message, " evaluating rule: ") || strings.Contains(message, "call arguments did not match")
}

// MissingKey returns the field that a CEL expression read and did not find.
func MissingKey(message string) (key string, ok bool) {
	_, rest, ok := strings.Cut(message, "no such key: ")
	key, _, _ = strings.Cut(rest, " ")
	return key, ok
}

// RulesAborted recognises the error after which the server runs no more CEL rules, because of their cost.
func RulesAborted(message string) bool {
	return strings.Contains(message, "no further validation rules will be run")
}

// OutOfCostBudget is the error that an object's CEL rules cost too much in total.
const OutOfCostBudget = "validation failed due to running out of cost budget, no further validation rules will be run"

// CostContributor recognises the error on one of the most expensive rules of a CRD that costs too much in total.
func CostContributor(message string) bool {
	return strings.Contains(message, "contributed to estimated rule cost total")
}

// PolicyWarning recognises a warning from a ValidatingAdmissionPolicy.
func PolicyWarning(text string) bool {
	return strings.HasPrefix(text, "Validation failed for ValidatingAdmissionPolicy")
}

var podSecurityViolation = lazyregexp.New(`(?:^would violate|is forbidden: violates) PodSecurity "([^"]*)"`)

// ViolatedPodSecurity returns the level and version that Pod Security's refusal or warning names.
func ViolatedPodSecurity(message string) string { return firstGroup(podSecurityViolation(), message) }

// FieldMessage is a message about one field.
type FieldMessage struct{ Field, Message string }

var fieldWarning = lazyregexp.New(`(?s)^((?:metadata|spec|status|data|subsets|endpoints|webhooks|template)(?:[.\[]\S*)?): (.*)$`)

// SplitWarning reads the "path: text" that most warnings follow. Any other has no Field.
func SplitWarning(text string) FieldMessage {
	if match := fieldWarning().FindStringSubmatch(text); match != nil {
		return FieldMessage{match[1], match[2]}
	}
	return FieldMessage{Message: text}
}

var applyError = lazyregexp.New(`(?m)(?:^  |\): )\.(\S.*?): (.*)$`)

// SplitApplyError returns the errors in single fields that server-side apply joins into one text.
func SplitApplyError(text string) (errors []FieldMessage) {
	for _, match := range applyError().FindAllStringSubmatch(text, -1) {
		errors = append(errors, FieldMessage{match[1], match[2]})
	}
	return errors
}

// The tests of the next three are in package doctor, which calls real webhooks.

// ConversionFailed recognises the error that a CRD's conversion webhook failed or could not be reached.
func ConversionFailed(message string) bool { return strings.Contains(message, "conversion webhook") }

// WebhookCallFailed recognises the error that an admission webhook gave no usable answer.
func WebhookCallFailed(message string) bool {
	return strings.Contains(message, "failed calling webhook")
}

// WebhookDenied recognises an admission webhook's refusal.
func WebhookDenied(message string) bool { return strings.Contains(message, "denied the request") }

// RaftScanFailed recognises raft's panic when it cannot read the log entries that it
// has not applied yet. Its test is in package etcd.
func RaftScanFailed(message string) bool {
	return strings.HasPrefix(message, "error scanning unapplied entries")
}

// ServerLacksTLS recognises Go's error, which helm repeats, for https to a plain http server.
func ServerLacksTLS(message string) bool {
	return strings.Contains(message, "HTTP response to HTTPS client")
}

var helmPullLines = lazyregexp.New(`\A((Pulled|Digest): .*\n)+`)

// WithoutHelmPullLines removes what some versions of helm print ahead of an OCI chart's
// content. Its test is in package crdsource, which runs helm.
func WithoutHelmPullLines(output []byte) []byte { return output[len(helmPullLines().Find(output)):] }

var (
	// kustomizeWrappers match all up to the end of what kustomize adds to an error on its way out of each base.
	kustomizeWrappers = lazyregexp.New("(?s)^.*(?:(?:recursed accumulation of|recursed merging from|couldn't make target for) path '[^']*'|must resolve to a file'|" +
		"(?:accumulating|merging) resources from '[^']*'|accumulating (?:resources|components)|merging from generator &\\{.*\\}|with config: `.*`|Failed to read kustomization file under [^\\n]*):[ \\n]")
	kustomizeFolder = lazyregexp.New(`(?s)^.*(?:recursed accumulation of|couldn't make target for) path '([^']*)'`)
	// kustomizeDumps match the patches, objects and Go values that kustomize prints whole.
	kustomizeDumps = lazyregexp.New(`(?s) ?(?:(?:from |of )?\[patch: ".*"\]|(?:in object |between )?\[?\{.*\}\]?|map\[.*\]|resid\.ResId|"(?:[^"\\]|\\.)*\\n(?:[^"\\]|\\.)*"|\[\d+( \d+){3,}\])|(?:'[^']*')( referenced)`)
	// kustomizeNoise matches the parts that an object's id does not have, and the same id said again.
	kustomizeNoise = lazyregexp.New(`[./]\[no(Grp|Ver|Name|Ns)\]|; failed to find unique target for patch .*|no resource matches strategic merge patch "[^"]*": `)
	kustomizeKey   = lazyregexp.New(`invalid Kustomization: json: (?:unknown field "|cannot unmarshal .* into Go struct field \S*\.)([^" ]*)`)
	kustomizeVar   = lazyregexp.New(`^var '\{(\S+) .*\}'`)
	resourceName   = lazyregexp.New(`^id resid\.ResId\{.*Kind:"([^"]*)".*Name:"([^"]*)".*\} `)
)

// KustomizeCause returns the innermost cause of a build's error, on one line, without the content that it quotes.
func KustomizeCause(message string) string {
	for {
		_, quoted, _ := strings.Cut(message, "accumulateDirectory: ")
		inner, _, ok := cutQuoted(quoted)
		if !ok {
			break
		}
		message = inner
	}
	// A resource is tried as a file and then as a folder, and both errors are given.
	message, _, _ = strings.Cut(message, "': must build at directory")
	message = resourceName().ReplaceAllString(kustomizeWrappers().ReplaceAllString(message, ""), "$1 $2 ")
	message = kustomizeNoise().ReplaceAllString(kustomizeVar().ReplaceAllString(message, "var $1"), "")
	message = strings.ReplaceAll(kustomizeDumps().ReplaceAllString(message, "$2"), ":\n", ": ")
	message, _, _ = strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimRight(strings.Join(strings.Fields(message), " "), ":")
}

// KustomizeFailedFolder returns the innermost base that a build's error names.
func KustomizeFailedFolder(message string) string { return firstGroup(kustomizeFolder(), message) }

// KustomizeInvalidKey returns the key that a kustomization may not have, or whose value has the wrong type.
func KustomizeInvalidKey(message string) string { return firstGroup(kustomizeKey(), message) }

// KustomizeNeedsHelm recognises the refusal to run helm.
func KustomizeNeedsHelm(message string) bool {
	return strings.Contains(message, "must specify --enable-helm")
}

// KustomizeNeedsPlugin recognises the refusal to run a plugin.
func KustomizeNeedsPlugin(message string) bool {
	return strings.Contains(message, "external plugins disabled")
}

var kustomizeLacksTarget = lazyregexp.New(`no matches for |nothing selected by |cannot merge or replace|cannot be mapped to a field|does not match a config with`)

// KustomizeLacksTarget recognises a patch, replacement, generator or var that names an object that is not in the build.
func KustomizeLacksTarget(message string) bool { return kustomizeLacksTarget().MatchString(message) }

var kustomizeCannotParse = lazyregexp.New(`yaml: |MalformedYAMLError|missing Resource metadata|missing (kind|metadata\.name) in object|unable to parse SM or JSON patch|wrong (Node|node) [kK]ind|invalid document separator`)

// KustomizeCannotParse recognises a file that is not YAML, or not an object.
func KustomizeCannotParse(message string) bool { return kustomizeCannotParse().MatchString(message) }

var helmAsked = lazyregexp.New(`(?s)^execution error at \(.*?\): (.*)`)

// HelmAsked returns the message of the required or fail that stopped a template.
func HelmAsked(message string) (_ string, ok bool) {
	return firstGroup(helmAsked(), message), helmAsked().MatchString(message)
}

var (
	fluxUnsetVariable = lazyregexp.New(`variable not set \(strict mode\): "([^"]*)"`)
	fluxWrappers      = lazyregexp.New(`^(envsubst error: |variable substitution failed: |YAMLToJSON: |UnmarshalJSON: |yaml: (line \d+: )?)+`)
)

// FluxUnsetVariable returns the variable that strict substitution found no value for.
func FluxUnsetVariable(message string) string { return firstGroup(fluxUnsetVariable(), message) }

// FluxSubstitutionCause returns the cause of a failed substitution, without its line, which is one of the built object.
func FluxSubstitutionCause(message string) string {
	return KustomizeCause(fluxWrappers().ReplaceAllString(message, ""))
}

var templatePlace = lazyregexp.New(`^template: [^:]*:[\d:]* (executing "[^"]*" )?`)

// TemplateCause returns an error of text/template without its place in the template.
func TemplateCause(message string) string { return templatePlace().ReplaceAllString(message, "") }

// TemplateLacksKey recognises a template that asks its data for what that does not have.
func TemplateLacksKey(message string) bool {
	return strings.Contains(message, "map has no entry for key") || strings.Contains(message, "can't evaluate field")
}

func firstGroup(pattern *regexp.Regexp, message string) string {
	if match := pattern.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return ""
}
