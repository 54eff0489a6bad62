// Package manifest turns files and streams into Kubernetes objects with positions.
//
// Reading has three steps, so that a caller can spread the costly ones over all cores:
// [List] finds files, [File.Documents] splits one, and [Document.Objects] parses a piece.
// Values are those that kubectl would send. What is wrong with the text is data, a [Fault];
// an error means only that a file could not be read.
package manifest

import "k8s.io/apimachinery/pkg/runtime/schema"

// The rules that a [Fault] can name.
const (
	RuleSyntax       = "syntax"
	RuleDuplicateKey = "duplicate-key"
	RuleMissingType  = "missing-type"
	RuleLimit        = "limit"
	RuleEncoding     = "encoding"
)

// CRDAPIVersion is the only one in which CustomResourceDefinitions are served.
const CRDAPIVersion = "apiextensions.k8s.io/v1"

// CRDKind is their kind.
var CRDKind = schema.FromAPIVersionAndKind(CRDAPIVersion, "CustomResourceDefinition")

// Object is one thing that would be sent to a server, or a stand-in for text that is broken or skipped.
type Object struct {
	File *File
	// Line is the object's first line that is neither blank nor a comment.
	Line int
	// These are filled in as far as they can be made out, even when the text does not parse.
	APIVersion, Kind, Namespace, Name string
	// Content is what kubectl would send: maps, []any, string, int64, float64, bool and nil.
	// It is nil when the object is skipped, cannot be parsed or is past a limit.
	// It shares no map or slice with another object, so the caller may change it.
	Content map[string]any
	// Faults make the object invalid. Content may be set all the same, so that more can be found.
	Faults []Fault
	// Skip, when not empty, says why this is not judged.
	Skip string
	// Template is the file named by Helm's "# Source:" comment.
	Template string
	// Encrypted lists the fields, as in spec.a[0].b, where Content holds a stand-in for a SOPS value.
	Encrypted []string

	source    *source
	itemPath  []int // the index in each enclosing list
	sensitive bool
}

// Fault is something wrong with an object's text.
type Fault struct {
	Rule, Field, Message, Hint string
	Position                   Position
}

// Position is a place in a file. Lines and columns count from 1; columns and widths are in runes.
type Position struct {
	Line, Column, Width int
	// Excerpt is the source line. It is empty if the line may hold a secret or is too long to show.
	Excerpt string
	// Found tells that this is the field itself, not a parent.
	Found bool
	// Bare is the value's text if it is an unquoted scalar that cannot be a secret.
	Bare string
}

// Sensitive reports whether the object's values must not be printed: it is or holds a Secret,
// comes from a SOPS file, or is too broken to tell.
func (o *Object) Sensitive() bool { return o.sensitive }

// GroupVersionKind is the object's apiVersion and kind.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
}

// Defines is the kind that a CRD is for.
func (o *Object) Defines() schema.GroupKind {
	spec, _ := o.Content["spec"].(map[string]any)
	names, _ := spec["names"].(map[string]any)
	group, _ := spec["group"].(string)
	kind, _ := names["kind"].(string)
	return schema.GroupKind{Group: group, Kind: kind}
}
