package dryrun

import (
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Cause is one thing that the server says about an object, in its own words.
type Cause struct {
	Rule, Field, Message string
	// Hint is ours.
	Hint string
}

// The rules that callers tell apart.
const (
	UnknownField   = "unknown-field"
	WrongType      = "wrong-type"
	InvalidValue   = "invalid-value"
	DuplicateValue = "duplicate-value"
	Policy         = "policy"
	ServerWarning  = "server-warning"
	Apply          = "apply"
)

var rules = map[field.ErrorType]string{
	field.ErrorTypeInvalid:      InvalidValue,
	field.ErrorTypeTypeInvalid:  WrongType,
	field.ErrorTypeRequired:     "required",
	field.ErrorTypeNotSupported: "unsupported-value",
	field.ErrorTypeDuplicate:    DuplicateValue,
	field.ErrorTypeNotFound:     "not-found",
	field.ErrorTypeForbidden:    "forbidden",
	field.ErrorTypeTooLong:      "too-long",
	field.ErrorTypeTooShort:     "too-short",
	field.ErrorTypeTooMany:      "too-many",
	field.ErrorTypeTooFew:       "too-few",
}

func fieldCause(kind field.ErrorType, path, message string) Cause {
	rule, ok := rules[kind]
	if !ok {
		rule = InvalidValue
	}
	return Cause{Rule: rule, Field: path, Message: message}
}

// causesOf spreads the server's refusal out into its causes.
func causesOf(err error) []Cause {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[applyError](err); ok {
		return refusal.causes()
	}
	var details metav1.StatusDetails
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		details = *status.ErrStatus.Details
	}
	if len(details.Causes) == 0 {
		return []Cause{{Rule: "refused", Message: err.Error()}}
	}
	causes := make([]Cause, len(details.Causes))
	for i, cause := range details.Causes {
		causes[i] = fieldCause(field.ErrorType(cause.Type), cause.Field, cause.Message)
	}
	return causes
}

// applyError is a refusal by the merge, before any validation.
type applyError struct {
	error
	// field is where to point if the message does not say.
	field string
}

// applyFault matches a line of typed.ValidationErrors, which upstream flattens
// into text.
var applyFault = regexp.MustCompile(`(?m)(?:^  |\): )\.(\S.*?): (.*)$`)

func (e applyError) causes() (causes []Cause) {
	for _, match := range applyFault.FindAllStringSubmatch(e.Error(), -1) {
		causes = append(causes, Cause{Rule: Apply, Field: match[1], Message: match[2]})
	}
	if len(causes) == 0 {
		causes = []Cause{{Rule: Apply, Field: e.field, Message: e.Error()}}
	}
	return causes
}

// fieldWarning matches the "path: text" that most warnings follow.
var fieldWarning = regexp.MustCompile(`(?s)^((?:metadata|spec|status|data|subsets|endpoints|webhooks|template)(?:[.\[]\S*)?): (.*)$`)

func warningCause(text string) Cause {
	if strings.HasPrefix(text, "Validation failed for ValidatingAdmissionPolicy") {
		return Cause{Rule: Policy, Message: text}
	}
	if match := fieldWarning.FindStringSubmatch(text); match != nil {
		return Cause{Rule: ServerWarning, Field: match[1], Message: match[2]}
	}
	return Cause{Rule: ServerWarning, Message: text}
}

// StopsRules says whether a cause is upstream's note that the CEL rules did not run.
func (c Cause) StopsRules() bool {
	return strings.Contains(c.Message, "some validation rules were not checked because the object was invalid")
}
