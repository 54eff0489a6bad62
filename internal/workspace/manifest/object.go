// Package manifest turns files and streams into Kubernetes objects with positions.
//
// Reading has three steps, so that a caller can spread the costly ones over all cores:
// [List] finds files, [File.Documents] splits one, and [Document.Objects] parses a piece.
// Values are those that kubectl would send. What is wrong with the text is data, a finding;
// an error means only that a file could not be read.
package manifest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "sigs.k8s.io/json"

	"github.com/crdkit/crdkit/internal/report"
)

// The rules that a finding about the text can name.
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
	// Findings make the object invalid. Content may be set all the same, so that more can be found.
	Findings []report.Finding
	// Skip, when not empty, says why this is not judged.
	Skip string
	// Unreadable tells that Skip is an error in reading a file or folder that may hold manifests.
	Unreadable bool
	// Template is the file named by Helm's "# Source:" comment.
	Template string
	// Encrypted lists the fields, as in spec.a[0].b, where Content holds a stand-in for a SOPS value.
	Encrypted []string

	source    *source
	unparsed  *Document // set in place of source in a stub
	itemPath  []int     // the index in each enclosing list
	sensitive bool
}

// Sensitive reports whether the object's values must not be printed: it is or holds a Secret,
// comes from a SOPS file, or is too broken to tell.
func (o *Object) Sensitive() bool { return o.sensitive }

// IsEncrypted reports whether the object comes from a SOPS file.
func (o *Object) IsEncrypted() bool { return o.source != nil && o.source.isSOPS }

// ParsedCleanly reports whether the object could be sent to a server at all.
func (o *Object) ParsedCleanly() bool { return o.Content != nil && len(o.Findings) == 0 }

// Err is the object's first finding, with its position, for callers that cannot go on.
func (o *Object) Err() error {
	if o.Unreadable {
		return fmt.Errorf("%s: %s", o.File.Path, o.Skip)
	}
	if len(o.Findings) == 0 {
		return nil
	}
	return o.Findings[0].Err(o.File.Path)
}

// Key tells an object from all others of its workspace, however often its file is parsed.
type Key struct {
	file           *File
	document, line int
}

// Key returns the object's Key.
func (o *Object) Key() Key {
	if o.source == nil {
		return Key{file: o.File, line: o.Line}
	}
	return Key{o.File, o.source.document.number, o.Line}
}

// Document returns the document that the object is written in.
func (o *Object) Document() Document {
	if o.IsStub() {
		return *o.unparsed
	} else if o.source == nil {
		return Document{File: o.File}
	}
	return o.source.document
}

// Digest changes whenever the object's text does.
func (o *Object) Digest() [sha256.Size]byte {
	d, item := o.Document(), fmt.Sprint(o.itemPath)
	return remembered(d, "digest "+item, func() [sha256.Size]byte { return sha256.Sum256(append(slices.Clip(d.Text), item...)) })
}

// NamespacedName is namespace/name, or only the name.
func (o *Object) NamespacedName() string { return strings.TrimPrefix(o.Namespace+"/"+o.Name, "/") }

// Decode fills a struct from the object's content, as encoding/json would.
func (o *Object) Decode(into any) error {
	encoded, err := json.Marshal(o.Content)
	if err != nil {
		return err
	}
	return kubejson.UnmarshalCaseSensitivePreserveInts(encoded, into)
}

// Report returns the object's entry in a report, with no findings yet.
func (o *Object) Report() report.Object {
	entry := report.Object{
		File: o.File.Path, Line: o.Line, Template: o.Template,
		APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name,
		Status: report.Valid, Findings: []report.Finding{},
	}
	if o.File.IsRendered() {
		entry.App, entry.Line = o.File.App, 1
		if original := o.Document().original(); !original.File.IsRendered() {
			entry.File, entry.Line = original.File.Path, max(original.Line, 1)+o.Line-1
		}
	}
	return entry
}

// GroupVersionKind is the object's apiVersion and kind.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
}

// MayBeCRD reports whether the object is a CRD of any version, or too broken to tell.
func (o *Object) MayBeCRD() bool {
	return o.Unreadable || o.Skip == "" && (o.Kind == CRDKind.Kind || o.Kind == "")
}

// IsCRDPatch picks out the kustomize patches that projects keep beside their CRDs.
func (o *Object) IsCRDPatch() bool {
	return o.Kind == CRDKind.Kind && o.Content != nil && o.Defines().Kind == "" && o.Plural() == ""
}

// IsKind reports whether the object is of a kind written as Kind, Kind.group or apiVersion/Kind.
func (o *Object) IsKind(written string) bool {
	return slices.ContainsFunc([]string{o.Kind, o.GroupVersionKind().GroupKind().String(), o.APIVersion + "/" + o.Kind},
		func(form string) bool { return o.Kind != "" && strings.EqualFold(form, written) })
}

// Plural is the plural name that a CRD gives its kind.
func (o *Object) Plural() string {
	spec, _ := o.Content["spec"].(map[string]any)
	names, _ := spec["names"].(map[string]any)
	plural, _ := names["plural"].(string)
	return plural
}

// Defines is the kind that a CRD is for.
func (o *Object) Defines() schema.GroupKind {
	spec, _ := o.Content["spec"].(map[string]any)
	names, _ := spec["names"].(map[string]any)
	group, _ := spec["group"].(string)
	kind, _ := names["kind"].(string)
	return schema.GroupKind{Group: group, Kind: kind}
}

// ServedAPIs lists what a CRD adds to discovery, as group/version and group/version/Kind.
func ServedAPIs(crd map[string]any) (apis []string) {
	kind := (&Object{Content: crd}).Defines()
	spec, _ := crd["spec"].(map[string]any)
	versions, _ := spec["versions"].([]any)
	for _, item := range versions {
		if version, _ := item.(map[string]any); version["served"] == true && kind.Kind != "" {
			apiVersion := fmt.Sprint(kind.Group, "/", version["name"])
			apis = append(apis, apiVersion, apiVersion+"/"+kind.Kind)
		}
	}
	return apis
}
