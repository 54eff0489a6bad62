package manifest

import (
	"bytes"
	"errors"
	"io"

	kubectlyaml "go.yaml.in/yaml/v2"
	kubejson "sigs.k8s.io/json"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/manifest/blockyaml"
)

// parse gives the document's value and the findings that leave it usable, or else a fatal finding.
func (s *source) parse() (value any, findings []report.Finding, fatal *report.Finding) {
	if s.document.refusal != nil {
		refusal := s.document.refusal.At(s.atOffset(0))
		return nil, nil, &refusal
	}
	if fatal = s.checkTextSize(); fatal != nil {
		return nil, nil, fatal
	}
	if fatal = s.checkEncoding(); fatal != nil {
		return nil, nil, fatal
	}
	if s.document.isJSON {
		value, fatal = s.parseJSON()
	} else if plain, ok := blockyaml.Parse(s.text); ok {
		return plain, nil, nil
	} else {
		value, findings, fatal = s.parseYAML()
	}
	if fatal != nil {
		return nil, nil, fatal
	}
	var c converter
	value, err := c.convert(value, 0)
	if err != nil {
		return nil, nil, s.conversionFinding(err)
	}
	s.mayRepeatKeys = s.mayRepeatKeys || c.keysCollided
	return value, findings, nil
}

func (s *source) parseJSON() (any, *report.Finding) {
	var value any
	repeats, err := kubejson.UnmarshalStrict(s.text, &value, kubejson.DisallowDuplicateFields)
	if err != nil {
		return nil, s.jsonFinding(err)
	}
	s.mayRepeatKeys = len(repeats) > 0
	return value, nil
}

// parseYAML uses the parser behind sigs.k8s.io/yaml, so scalars and merge keys mean what they do to kubectl.
func (s *source) parseYAML() (value any, findings []report.Finding, fatal *report.Finding) {
	if fatal = s.checkAliases(); fatal != nil {
		return nil, nil, fatal
	}
	decoder := kubectlyaml.NewDecoder(bytes.NewReader(s.text))
	decoder.SetStrict(true)
	err := decoder.Decode(&value)
	if _, ok := errors.AsType[*kubectlyaml.TypeError](err); ok {
		// Strict mode also objects to overriding a merged key, and keeps the first value instead of the last.
		s.mayRepeatKeys, value = true, nil
		err = kubectlyaml.Unmarshal(s.text, &value)
	}
	if errors.Is(err, io.EOF) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, s.yamlFinding(err)
	}
	if err := decoder.Decode(new(unread)); !errors.Is(err, io.EOF) && !s.endsInDirectives() {
		findings = append(findings, s.leftoverFinding(err))
	}
	return value, findings, nil
}

// endsInDirectives reports whether kubectl loses nothing by ignoring what follows the first document.
func (s *source) endsInDirectives() bool {
	end := directivesOnly().FindIndex(s.text)
	return end != nil && isOneYAMLDocument(s.text[:end[0]])
}

// unread makes a decoder check a value's syntax without building it.
type unread struct{}

func (*unread) UnmarshalJSON([]byte) error          { return nil }
func (*unread) UnmarshalYAML(func(any) error) error { return nil }

func checkYAMLSyntax(text []byte) error { return kubectlyaml.Unmarshal(text, new(unread)) }

func isOneYAMLDocument(text []byte) bool {
	if len(text) > MaxDocumentBytes {
		return false
	}
	decoder := kubectlyaml.NewDecoder(bytes.NewReader(text))
	return decoder.Decode(new(unread)) == nil && errors.Is(decoder.Decode(new(unread)), io.EOF)
}

// CheckText returns the first reason why YAML that another library refused does not parse,
// or nil. With needsType, each document must also have an apiVersion and a kind.
func CheckText(content []byte, needsType bool) *report.Finding {
	documents, _ := (&File{buffered: content, named: true}).Documents() // a buffer can be read
	for _, document := range documents {
		for _, object := range document.Objects() {
			for _, finding := range object.Findings {
				if needsType || finding.Rule != RuleMissingType {
					return &finding
				}
			}
		}
	}
	return nil
}

// CheckSyntax returns the first reason why YAML of any shape does not parse or is past a limit, or nil.
func CheckSyntax(content []byte) *report.Finding {
	for _, document := range Split("", content) {
		if _, _, fatal := newSource(document).parse(); fatal != nil {
			return fatal
		}
	}
	return nil
}
