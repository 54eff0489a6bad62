package manifest

import (
	"bufio"
	"bytes"
	"io"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func skimYAML(file io.Reader, buffer []byte) ([]SkimmedCRD, bool) {
	lines := bufio.NewScanner(file)
	lines.Buffer(buffer, 0)
	var s skimmer
	lines.Split(s.nextLine)
	for lines.Scan() {
		if s.number++; !s.read(lines.Bytes()) {
			return nil, false
		}
	}
	if lines.Err() != nil || !s.endDocument() {
		return nil, false
	}
	return s.found, true
}

// tooDeepToMatter is past spec.names.kind, even with four spaces a level.
const tooDeepToMatter = "         "

var plainWord = regexp.MustCompile(`^(?:([A-Za-z][\w./-]*)|"([\w./-]+)"|'([\w./-]+)')$`)

// skimmer follows the few keys that say what a document defines.
type skimmer struct {
	found []SkimmedCRD
	// number counts lines.
	number int
	head
}

// head is what has been seen of the current document.
type head struct {
	line                          int
	apiVersion, kind, group, name string
	// section is the top-level key that is open, and field the one in spec.
	section, field          string
	specIndent, namesIndent int
	// afterValue is set from a value that was taken to the next line, which may continue it.
	afterValue bool
	lastIndent int
	// quote is the mark of a text that an earlier line left open.
	quote []byte
}

// nextLine is [bufio.ScanLines], less the deep lines that are nearly all of a CRD.
func (s *skimmer) nextLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	rest := data
	maySkip := s.line != 0 && !s.afterValue && s.quote == nil
	for maySkip && len(rest) > len(tooDeepToMatter) && string(rest[:len(tooDeepToMatter)]) == tooDeepToMatter {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			break
		}
		rest = rest[end+1:]
		s.number++
	}
	advance, line, err = bufio.ScanLines(rest, atEOF)
	return len(data) - len(rest) + advance, line, err
}

// read returns false for a line that only a parser can be trusted with.
func (s *skimmer) read(line []byte) bool {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	switch {
	case s.quote != nil && len(content) > 0:
		if bytes.Count(content, s.quote)%2 == 1 {
			s.quote = nil
		}
		return indent > s.lastIndent
	case len(content) == 0 || content[0] == '#':
		return bytes.IndexByte(content, '\r') < 0
	case string(line) == separator:
		return s.endDocument()
	case s.afterValue && indent > s.lastIndent:
		return false
	case s.line == 0:
		s.line = s.number
	}
	s.afterValue, s.lastIndent, s.quote = false, indent, openQuote(content)
	key, value, isKey := bytes.Cut(content, []byte(":"))
	switch {
	case indent == 0:
		s.section, s.field = string(key), ""
		return isKey && s.readTop(value)
	case s.section == "metadata":
		return !bytes.Contains(content, []byte(localConfigAnnotation))
	case s.section != "spec":
		return s.section != ""
	case s.specIndent == 0 || indent == s.specIndent:
		s.specIndent, s.field = indent, string(key)
		return s.field != "<<" && (s.field != "group" || s.take(&s.group, value))
	case s.field == "names" && (s.namesIndent == 0 || indent == s.namesIndent):
		s.namesIndent = indent
		return string(key) != "<<" && (string(key) != "kind" || s.take(&s.name, value))
	}
	return true
}

// openQuote returns the mark of a quoted text that begins in content and goes on.
func openQuote(content []byte) []byte {
	at := bytes.IndexAny(content, `"'`)
	if at < 0 || at > 0 && content[at-1] != ' ' || bytes.Count(content, content[at:at+1])%2 == 0 {
		return nil
	}
	return []byte{content[at]}
}

func (s *skimmer) readTop(value []byte) bool {
	switch s.section {
	case "apiVersion":
		return s.take(&s.apiVersion, value)
	case "kind":
		return s.take(&s.kind, value)
	case "metadata", "spec":
		return len(bytes.TrimSpace(value)) == 0
	}
	return s.section == "status"
}

func (s *skimmer) take(target *string, value []byte) bool {
	word := plainWord.FindSubmatch(bytes.TrimSpace(value))
	if word == nil || *target != "" || value[0] != ' ' || word[1] != nil && mayBeNoString(string(word[1])) {
		return false
	}
	*target, s.afterValue = string(word[1])+string(word[2])+string(word[3]), true
	return true
}

func (s *skimmer) endDocument() bool {
	h := s.head
	s.head = head{}
	if h.line == 0 {
		return true
	}
	s.found = append(s.found, SkimmedCRD{Defines: schema.GroupKind{Group: h.group, Kind: h.name}, Line: h.line})
	return h.apiVersion == CRDAPIVersion && h.kind == CRDKind.Kind && h.group != "" && h.name != ""
}
