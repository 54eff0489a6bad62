package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// unknownKey matches how the YAML library words it, with a Go type's name.
var unknownKey = lazyregexp.New(`field (\S+) not found in type \S+`)

// Decode reads one of crdkit's own YAML files into a struct. An unknown key or a
// second document is an error, but the known keys are still set.
func Decode(text []byte, into any) error {
	single, documentErr := singleDocument(text)
	if documentErr == nil {
		text = single
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(into)
	if documentErr != nil || errors.Is(err, io.EOF) {
		return documentErr
	}
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(unknownKey().ReplaceAllString(strings.Join(typeErr.Errors, "; "), `unknown key "$1"`))
	}
	return err
}

// documentMarker matches a line that only starts or ends a document, up to its comment.
var documentMarker = lazyregexp.New(`(?m)^\x{FEFF}?(?:---|\.\.\.|%YAML[ \t]+\S+)([ \t]+#.*|[ \t]*\r?)$`)

// singleDocument refuses YAML with more than one document that has content.
// It drops the markers of empty documents, so that a reader of the first document
// gets all content and comments. Lines keep their numbers.
func singleDocument(text []byte) ([]byte, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	documents, hasContent := 0, false
	for ; ; documents++ {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.ShortTag() == "!!null" && root.Value == "" {
			continue
		}
		// The markers of a file in UTF-16 cannot be dropped.
		if hasContent || documents > 0 && !documentMarker().Match(text) {
			return nil, fmt.Errorf("line %d: a second YAML document starts here, but the file may hold only one: merge them", document.Line)
		}
		hasContent = true
	}
	if documents == 1 && hasContent {
		return text, nil
	}
	return documentMarker().ReplaceAll(text, []byte("$1")), nil
}
