package manifest

import (
	"bytes"
	"errors"
	"io"

	kubectlyaml "go.yaml.in/yaml/v2"
	kubejson "sigs.k8s.io/json"
)

// parse gives the document's value and the faults that leave it usable, or else a fatal fault.
func (s *source) parse() (value any, faults []Fault, fatal *Fault) {
	if s.document.refusal != nil {
		refusal := *s.document.refusal
		refusal.Position = s.atOffset(0)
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
	} else {
		value, faults, fatal = s.parseYAML()
	}
	if fatal != nil {
		return nil, nil, fatal
	}
	var c converter
	value, err := c.convert(value, 0)
	if err != nil {
		return nil, nil, s.conversionFault(err)
	}
	s.mayRepeatKeys = s.mayRepeatKeys || c.keysCollided
	return value, faults, nil
}

func (s *source) parseJSON() (any, *Fault) {
	var value any
	repeats, err := kubejson.UnmarshalStrict(s.text, &value, kubejson.DisallowDuplicateFields)
	if err != nil {
		return nil, s.jsonFault(err)
	}
	s.mayRepeatKeys = len(repeats) > 0
	return value, nil
}

// parseYAML uses the parser behind sigs.k8s.io/yaml, so scalars and merge keys mean what they do to kubectl.
func (s *source) parseYAML() (value any, faults []Fault, fatal *Fault) {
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
		return nil, nil, s.yamlFault(err)
	}
	if err := decoder.Decode(new(unread)); !errors.Is(err, io.EOF) {
		faults = append(faults, s.leftoverFault(err))
	}
	return value, faults, nil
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
