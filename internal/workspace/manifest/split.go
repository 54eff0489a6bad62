package manifest

import (
	"bytes"
	"encoding/json"
	"unicode"
	"unicode/utf8"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

const separator = "---"

var jsonObjectStart = lazyregexp.New(`^\{\s*"`)

// split cuts text where kubectl's YAMLOrJSONDecoder does, but keeps line numbers and goes on after a finding.
func split(file *File, text []byte) []Document {
	s := splitter{file: file, rest: text, line: 1}
	if bytes.HasPrefix(bytes.TrimLeftFunc(text, unicode.IsSpace), []byte("{")) {
		s.splitJSON()
	}
	s.splitYAML()
	return s.documents
}

type splitter struct {
	file         *File
	rest         []byte
	line, column int // of rest; the column counts from 0
	documents    []Document
}

func (s *splitter) advance(n int) {
	passed := s.rest[:n]
	s.rest = s.rest[n:]
	s.line += countLineEnds(passed)
	if i := bytes.LastIndexAny(passed, "\r\n"); i >= 0 {
		passed, s.column = passed[i+1:], 0
	}
	s.column += utf8.RuneCount(passed)
}

func (s *splitter) take(n int) Document {
	document := Document{File: s.file, Text: s.rest[:n:n], Line: s.line, column: s.column}
	s.advance(n)
	return document
}

// splitJSON takes JSON values for as long as kubectl would. It turns to YAML only before the second.
func (s *splitter) splitJSON() {
	for values := 0; ; {
		space := len(s.rest) - len(bytes.TrimLeft(s.rest, " \t\r\n"))
		if space == len(s.rest) {
			s.advance(space)
			return
		}
		next := s.rest[space:]
		length := jsonValueLength(next)
		switch {
		case length > 0:
			values++
		case values <= 1 && !jsonObjectStart().Match(next),
			len(s.documents) <= 1 && isOneYAMLDocument(next[:lineStarting(next, separator)]):
			s.advance(bytes.LastIndexByte(s.rest[:space], '\n') + 1)
			return
		default: // broken JSON, which ends where the next object seems to begin
			length = lineStarting(next, "{")
			length = lineStarting(next[:length], separator)
		}
		s.advance(space)
		document := s.take(length)
		document.isJSON = true
		s.documents = append(s.documents, document)
	}
}

// jsonValueLength is 0 if text does not begin with a JSON value.
func jsonValueLength(text []byte) int {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(new(unread)) != nil {
		return 0
	}
	return int(decoder.InputOffset())
}

func (s *splitter) splitYAML() {
	for inDocument := false; len(s.rest) > 0; {
		var refusal *report.Finding
		// kubectl keeps a separator that ends no document, and hands it to the parser with the next one.
		kept := !inDocument
		inDocument = true
		if after, ok := bytes.CutPrefix(s.rest, []byte(separator)); ok {
			line, _, _ := bytes.Cut(after, []byte("\n"))
			if trimmed := bytes.TrimSpace(line); len(trimmed) == 0 || trimmed[0] == '#' && !bytes.ContainsRune(trimmed, '\r') {
				if !kept || !bytes.HasPrefix(line, []byte("#")) {
					inDocument = kept
					s.advance(min(len(separator)+len(line)+1, len(s.rest)))
					continue
				}
			}
			refusal = badSeparator(line)
		}
		document := s.take(lineStarting(s.rest, separator))
		document.refusal = refusal
		document.Text = bytes.TrimPrefix(document.Text, []byte(byteOrderMark))
		// kubectl ends the last line, and a block scalar keeps that line feed.
		if !bytes.HasSuffix(document.Text, []byte("\n")) {
			document.Text = append(document.Text, '\n')
		}
		s.documents = append(s.documents, document)
	}
}

func badSeparator(line []byte) *report.Finding {
	if bytes.HasPrefix(line, []byte("#")) && !bytes.ContainsRune(line, '\r') {
		return errorAt(report.Position{}, RuleSyntax, `invalid document separator: kubectl reads "---#" as text here`, `put a space before the "#"`)
	}
	hint := "start the document on the next line"
	if bytes.ContainsRune(line, '\r') {
		hint = carriageReturnHint
	}
	return errorAt(report.Position{}, RuleSyntax, `invalid document separator: kubectl allows only a comment after "---"`, hint)
}

// lineStarting finds the next line, after the first, with the given prefix; or else the end of text.
func lineStarting(text []byte, prefix string) int {
	if i := bytes.Index(text, []byte("\n"+prefix)); i >= 0 {
		return i + 1
	}
	return len(text)
}

// countLineEnds counts a lone carriage return too, as YAML and editors do.
func countLineEnds(text []byte) int {
	n := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return n
}
