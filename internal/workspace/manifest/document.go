package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
)

// Document is a piece of a file: one YAML document or one JSON value.
type Document struct {
	File *File
	// Text is UTF-8, unless the file is not, and its lines end in line feeds.
	Text []byte
	// Line is the line of the file on which Text begins.
	Line int

	column     int // runes before Text on its first line
	isJSON     bool
	skip       string
	refusal    *report.Finding // found while splitting
	number     int             // in a rendered file
	unreadable bool
}

// Number counts a rendered file's documents from 0.
func (d Document) Number() int { return d.number }

// Template is the name in Helm's "# Source:" comment, if the document has one.
func (d Document) Template() string { return helmTemplate(d.Text[:contentOffset(d.Text)]) }

// IsHead reports whether this is the empty document that begins a rendered file.
func (d Document) IsHead() bool { return d.number < 0 }

// Objects parses the document. An empty one has no objects, and a list has its items.
// Each call gives fresh objects, and calls may run at the same time.
func (d Document) Objects() []*Object {
	if d.skip != "" {
		return []*Object{{File: d.File, Line: d.Line, Skip: d.skip, Unreadable: d.unreadable}}
	}
	s := newSource(d)
	value, findings, fatal := s.parse()
	var objects []*Object
	if fatal == nil && value != nil {
		objects = s.objectsOf(value, len(findings) > 0)
	}
	if fatal != nil {
		findings = append(findings, *fatal)
	}
	if len(objects) == 0 && len(findings) > 0 {
		objects = []*Object{s.brokenObject()}
	}
	if len(objects) > 0 && objects[0].Skip == "" {
		objects[0].Findings = append(objects[0].Findings, findings...)
	}
	for _, o := range objects {
		slices.SortStableFunc(o.Findings, func(a, b report.Finding) int { return a.Line - b.Line })
	}
	s.hideSecrets(objects)
	if d.File.IsRendered() {
		for _, o := range objects {
			o.traceFindings()
		}
	}
	return objects
}

func (s *source) newObject(o outline) *Object {
	return &Object{
		File: s.document.File, Line: s.startLine, Template: s.template, source: s,
		APIVersion: o.apiVersion, Kind: o.kind, Namespace: o.namespace, Name: o.name,
	}
}

func (s *source) inFolder() bool { return s.document.File != nil && !s.document.File.named }

func (s *source) brokenObject() *Object {
	top := outlineOf(s.text)
	o := s.newObject(top)
	if s.inFolder() {
		o.Skip = whyNotSent(top, nil)
	}
	return o
}

func (s *source) objectsOf(value any, hasFindings bool) []*Object {
	content, _ := value.(map[string]any)
	top := outlineOfContent(content)
	skipped := func(reason string) []*Object {
		o := s.newObject(top)
		o.Skip = reason
		return []*Object{o}
	}
	// A finding may be what hides the type, as when wrong indentation ends the document early.
	if s.inFolder() && !top.claimsToBeManifest() && !hasFindings {
		return skipped(skipNoManifest)
	}
	if s.isSOPS = removeSOPSMetadata(content); s.isSOPS && isFullyEncrypted(content) {
		top = outline{}
		return skipped("encrypted with SOPS, apiVersion and kind included: decrypt it and check the output")
	}
	if s.isSOPS && bytes.Contains(s.text, []byte("type:comment]")) {
		removeCommentItems(s.tree())
	}
	objects := s.flatten(nil, value, nil)
	if len(objects) == 0 && !strings.HasSuffix(top.kind, "List") {
		return skipped("kubectl takes an object with a top-level items field for a list, and this one is empty")
	}
	if s.mayRepeatKeys {
		s.reportRepeatedKeys(objects)
	}
	return objects
}

// flatten appends the objects of a value. To kubectl, whatever has items is a list.
func (s *source) flatten(objects []*Object, value any, itemPath []int) []*Object {
	content, _ := value.(map[string]any)
	list := outlineOfContent(content)
	items, isSequence := content["items"].([]any)
	isTop := len(itemPath) == 0
	isList := isSequence || isTop && list.hasItems && content["items"] == nil
	if !isList || list.apiVersion == "" || list.kind == "" || s.inFolder() && whyNotSent(list, content) != "" {
		return append(objects, s.objectOf(value, itemPath))
	}
	if s.isSOPS {
		items = withoutCommentItems(items)
	}
	for i, item := range items {
		// The items of a typed list, such as a PodList, come from the server without a type.
		if fields, ok := item.(map[string]any); ok && isTop && list.kind != "List" {
			if own := outlineOfContent(fields); own.apiVersion == "" && own.kind == "" {
				fields["apiVersion"], fields["kind"] = list.apiVersion, strings.TrimSuffix(list.kind, "List")
			}
		}
		objects = s.flatten(objects, item, append(slices.Clip(itemPath), i))
	}
	return objects
}

func (s *source) objectOf(value any, itemPath []int) *Object {
	content, isMap := value.(map[string]any)
	o := s.newObject(outlineOfContent(content))
	o.itemPath = itemPath
	o.sensitive = isSecretKind(o.Kind) || holdsSecret(value)
	if len(itemPath) > 0 {
		o.Line = o.inText("").Line
	}
	if !isMap {
		o.addError(o.inText(""), RuleMissingType, "", "expected an object with apiVersion and kind, found "+describe(value), "")
		return o
	}
	if s.inFolder() {
		if o.Skip = whyNotSent(outlineOfContent(content), content); o.Skip != "" {
			return o
		}
	}
	o.Content = content
	if s.isSOPS {
		o.replaceEncryptedValues()
	}
	o.checkTypeField("apiVersion")
	o.checkTypeField("kind")
	if items := content["items"]; len(itemPath) == 0 && items != nil && len(o.Findings) == 0 {
		o.addError(o.inText("items"), RuleSyntax, "items", "must be a list, found "+describe(items),
			"kubectl takes an object with a top-level items field for a list of objects")
	}
	if finding := o.checkRequestSize(); finding != nil {
		o.Content, o.Findings = nil, append(o.Findings, *finding)
	}
	return o
}

func (o *Object) checkTypeField(field string) {
	value := o.Content[field]
	if text, _ := value.(string); text != "" {
		return
	}
	message, hint := field+" is not set", ""
	if value != nil && value != "" {
		message = fmt.Sprintf("%s must be a string, found %s", field, describe(value))
	}
	for key := range o.Content {
		if key != field && strings.EqualFold(key, field) {
			hint = fmt.Sprintf("keys are case-sensitive: write %q", field)
		}
	}
	o.addError(o.inText(field), RuleMissingType, field, message, hint)
}

// inText is a field's position in the document, even if that was rendered.
func (o *Object) inText(field string) report.Position {
	node, _ := o.Find(field)
	return o.source.at(node.label)
}

func (o *Object) addError(at report.Position, rule, field, message, hint string) {
	finding := errorAt(at, rule, message, hint)
	finding.Field = field
	o.Findings = append(o.Findings, *finding)
}

func errorAt(at report.Position, rule, message, hint string) *report.Finding {
	return new(report.Finding{Severity: report.Error, Rule: rule, Message: message, Hint: hint}.At(at))
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return "a number"
}

// helmTemplate reads the name that Helm writes in the comments above a document.
func helmTemplate(comments []byte) string {
	var name []byte
	for line := range bytes.Lines(comments) {
		if after, ok := bytes.CutPrefix(line, []byte("# Source: ")); ok {
			name = after
		}
	}
	return string(bytes.TrimSpace(name))
}
