package dryrun

import (
	"cmp"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdkit/crdkit/internal/text/upstream"
)

// Cause is one thing that the server says about an object, in its own words.
type Cause struct {
	Rule, Field, Message string
	// Hint is crdkit's advice. It may quote the object, but never a Secret's data.
	Hint string
	// AfterPolicy is set if a policy changed the object first, or wrote a part of the message.
	// Like a cause of the rule Policy, it may then quote the policy's parameters.
	AfterPolicy bool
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
	PodsRefused    = "pods-refused"
)

const (
	forbidden        = "forbidden"
	notFound         = "not-found"
	tooLong          = "too-long"
	clusterDependent = "cluster-dependent"
)

var rules = map[field.ErrorType]string{
	field.ErrorTypeInvalid:      InvalidValue,
	field.ErrorTypeTypeInvalid:  WrongType,
	field.ErrorTypeRequired:     "required",
	field.ErrorTypeNotSupported: "unsupported-value",
	field.ErrorTypeDuplicate:    DuplicateValue,
	field.ErrorTypeNotFound:     notFound,
	field.ErrorTypeForbidden:    forbidden,
	field.ErrorTypeTooLong:      tooLong,
	field.ErrorTypeTooShort:     "too-short",
	field.ErrorTypeTooMany:      "too-many",
	field.ErrorTypeTooFew:       "too-few",
}

func fieldCause(kind field.ErrorType, path, message string) Cause {
	return Cause{Rule: cmp.Or(rules[kind], InvalidValue), Field: path, Message: message}
}

// causesOf splits the server's error into its causes.
func causesOf(err error) []Cause {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[applyError](err); ok {
		return refusal.causes()
	}
	if _, ok := errors.AsType[mutationError](err); ok {
		return []Cause{{Rule: Policy, Message: err.Error()}}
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

func (e applyError) Unwrap() error { return e.error }

func (e applyError) causes() (causes []Cause) {
	for _, part := range upstream.SplitApplyError(e.Error()) {
		causes = append(causes, Cause{Rule: Apply, Field: part.Field, Message: part.Message})
	}
	if len(causes) == 0 {
		causes = []Cause{{Rule: Apply, Field: e.field, Message: e.Error()}}
	}
	return causes
}

func warningCause(text string) Cause {
	if upstream.PolicyWarning(text) {
		return Cause{Rule: Policy, Message: text}
	}
	warning := upstream.SplitWarning(text)
	return Cause{Rule: ServerWarning, Field: warning.Field, Message: warning.Message}
}

// StopsRules says whether a cause is upstream's note that the CEL rules did not run.
func (c Cause) StopsRules() bool { return upstream.RulesNotChecked(c.Message) }

func (c Cause) field() string { return c.Field }
