// Package hint words the hints that an editor can act on, and reads them back.
// Both are here so that a change to the words cannot lose a quick fix.
package hint

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// These hints name no value.
const (
	Quote             = "quote it"
	QuoteOrGoTemplate = "quote it, or set goTemplate: true"
	QuoteNonStrings   = "it must be a string: put numbers and booleans in quotes"
	QuoteInTemplate   = "quote it in the template, as in {{ .Values.name | quote }}"
	QuoteStar         = "quote a value that begins with *; an anchor holds only within its document"
	QuoteColon        = `check the indentation, and quote a value that holds ": "`
	RemoveQuotes      = "remove the quotes"
)

const (
	didYouMean = "did you mean "
	quoteAs    = "quote it: "
)

// DidYouMean offers a name in place of a misspelt one.
func DidYouMean(name string) string { return didYouMean + strconv.Quote(name) + "?" }

// MeantName returns the name that DidYouMean offered at the end of a text.
func MeantName(text string) (name string, ok bool) {
	name, err := strconv.Unquote(offered(text))
	return name, err == nil
}

// Object names an object. Namespace may be empty.
type Object struct{ Kind, Namespace, Name string }

func (o Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// LeadingObject reads the Object that a text begins with.
func LeadingObject(text string) (_ Object, ok bool) {
	words := strings.Fields(text)
	if len(words) < 2 || strings.HasPrefix(text, `"`) {
		return Object{}, false
	}
	if namespace, name, found := strings.Cut(words[1], "/"); found {
		return Object{words[0], namespace, name}, true
	}
	return Object{Kind: words[0], Name: words[1]}, true
}

// DidYouMeanObject offers an object of another kind or namespace.
func DidYouMeanObject(o Object) string { return didYouMean + o.String() + "?" }

// MeantObject returns the object that DidYouMeanObject offered.
func MeantObject(text string) (_ Object, ok bool) { return LeadingObject(offered(text)) }

func offered(text string) string {
	_, rest, _ := strings.Cut(text, didYouMean)
	if rest, ok := strings.CutSuffix(rest, "?"); ok {
		return rest
	}
	return ""
}

// QuoteValue asks for quotes around a value that YAML did not read as a string.
func QuoteValue(value string) string { return quoteAs + strconv.Quote(value) }

// QuoteBoolean is QuoteValue for a word such as no, which is not plainly a boolean.
func QuoteBoolean(value string) string {
	return fmt.Sprintf("YAML reads %s as a boolean; %s", value, QuoteValue(value))
}

// ValueToQuote returns the value that QuoteValue or QuoteBoolean was given.
func ValueToQuote(text string) (value string, ok bool) {
	_, quoted, _ := strings.Cut(text, quoteAs)
	value, err := strconv.Unquote(quoted)
	return value, err == nil
}

const (
	servesItAs = " serves it as "
	crdServes  = "its CRD serves "
)

// ReleaseServes ends a message with the apiVersion that a release of Kubernetes has for a kind.
func ReleaseServes(release, apiVersion string) string {
	return "Kubernetes " + release + servesItAs + apiVersion
}

// CRDServes ends a message with the apiVersions that a CRD has for its kind.
func CRDServes(apiVersions []string) string {
	return crdServes + cmp.Or(strings.Join(apiVersions, ", "), noVersion)
}

const noVersion = "no version"

// ServedVersions returns the apiVersions that ReleaseServes or CRDServes was given.
func ServedVersions(message string) []string {
	for _, lead := range []string{servesItAs, crdServes} {
		if _, list, found := strings.Cut(message, lead); found && list != noVersion {
			return strings.Split(list, ", ")
		}
	}
	return nil
}

// WithoutOffer returns a message without the DidYouMean that ends it.
func WithoutOffer(message string) string {
	before, _, _ := strings.Cut(message, didYouMean)
	return before
}
