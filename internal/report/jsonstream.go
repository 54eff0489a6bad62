package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
)

// jsonStream writes a JSON document that starts with one long array, an
// element a line, without holding the array in memory.
type jsonStream struct {
	out io.Writer
	// opening is the document up to and including the array's bracket.
	opening string
	started bool
}

func (s *jsonStream) add(element any) error {
	encoded, err := encodeJSON(element)
	if err != nil {
		return err
	}
	before := ","
	if !s.started {
		before, s.started = s.opening, true
	}
	_, err = io.WriteString(s.out, before+"\n  "+encoded)
	return err
}

// finish closes the array, adds the members of rest, a struct that has some, to
// the object that holds the array, and closes that object. Then comes closing.
func (s *jsonStream) finish(rest any, closing string) error {
	encoded, err := encodeJSON(rest)
	if err != nil {
		return err
	}
	before := "\n"
	if !s.started {
		before = s.opening
	}
	_, err = io.WriteString(s.out, before+"],\n"+strings.TrimPrefix(encoded, "{")+closing+"\n")
	return err
}

// encodeJSON encodes value on one line. JSON is printed to terminals and CI
// logs too, so what Printable would escape gets a \u escape, which decodes to
// the same text.
func encodeJSON(value any) (string, error) {
	var plain strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	encoded := strings.TrimSuffix(plain.String(), "\n")

	var safe strings.Builder
	safe.Grow(len(encoded))
	for i, r := range encoded {
		if unicode.IsGraphic(r) && !opensCommand(encoded[:i], r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String(), nil
}
