package manifest

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"regexp"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SkimmedCRD is a CustomResourceDefinition that has been found, and not yet parsed.
type SkimmedCRD struct {
	Defines schema.GroupKind
	// Line is as in [Object].
	Line int

	file      *File
	documents func() ([]Document, error)
}

// SkimCRDs finds a file's CRDs in a small part of the time that parsing takes.
// It gives up, with ok false, on all but YAML in the usual block style.
func (f *File) SkimCRDs() (crds []SkimmedCRD, ok bool) {
	if f.Skip != "" || f.real == "" || !hasManifestExtension(f.Path) || f.Size > MaxDocumentBytes {
		return nil, false
	}
	file, err := os.Open(f.real)
	if err != nil {
		return nil, false // the parser's path says why
	}
	defer func() { _ = file.Close() }()
	buffer := lineBuffers.Get().(*[lineBufferBytes]byte)
	defer lineBuffers.Put(buffer)
	lines := bufio.NewScanner(file)
	lines.Buffer(buffer[:], 0)

	var s skimmer
	for number := 1; lines.Scan(); number++ {
		if line := lines.Bytes(); (s.afterValue || !bytes.HasPrefix(line, tooDeepToMatter)) && !s.read(line, number) {
			return nil, false
		}
	}
	if lines.Err() != nil || !s.endDocument() {
		return nil, false
	}
	documents := sync.OnceValues(f.Documents)
	for i := range s.found {
		s.found[i].file, s.found[i].documents = f, documents
	}
	return s.found, true
}

// Parse returns the CRD's content, or an error with the place of what is wrong in its text.
func (c SkimmedCRD) Parse() (map[string]any, error) {
	documents, err := c.documents()
	if err != nil {
		return nil, err
	}
	for i, document := range documents {
		if i+1 < len(documents) && documents[i+1].Line <= c.Line {
			continue
		}
		for _, object := range document.Objects() {
			if object.Content == nil && len(object.Faults) > 0 {
				return nil, object.Err()
			}
			if object.Defines() == c.Defines {
				return object.Content, nil
			}
		}
		break
	}
	return nil, fmt.Errorf("%s:%d: this reads like the CRD of %s, but does not parse as it: check its quotes and indentation", c.file.Path, c.Line, c.Defines)
}

// Defines is the kind that a CRD is for.
func (o *Object) Defines() schema.GroupKind {
	spec, _ := o.Content["spec"].(map[string]any)
	names, _ := spec["names"].(map[string]any)
	group, _ := spec["group"].(string)
	kind, _ := names["kind"].(string)
	return schema.GroupKind{Group: group, Kind: kind}
}

const lineBufferBytes = 64 << 10

var (
	lineBuffers = sync.Pool{New: func() any { return new([lineBufferBytes]byte) }}
	// tooDeepToMatter is past spec.names.kind, even with four spaces a level.
	tooDeepToMatter = []byte("         ")
	plainWord       = regexp.MustCompile(`^(?:([A-Za-z][\w./-]*)|"([\w./-]+)"|'([\w./-]+)')$`)
)

// skimmer follows the few keys that say what a document defines.
type skimmer struct {
	found []SkimmedCRD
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
}

// read returns false for a line that only a parser can be trusted with.
func (s *skimmer) read(line []byte, number int) bool {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	switch {
	case len(content) == 0 || content[0] == '#':
		return bytes.IndexByte(content, '\r') < 0
	case string(line) == separator:
		return s.endDocument()
	case s.afterValue && indent > s.lastIndent:
		return false
	case s.line == 0:
		s.line = number
	}
	s.afterValue, s.lastIndent = false, indent
	key, value, isKey := bytes.Cut(content, []byte(":"))
	switch {
	case indent == 0:
		s.section, s.field = string(key), ""
		return isKey && s.readTop(value)
	case s.section == "metadata":
		return !bytes.Contains(key, []byte(localConfigAnnotation))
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
	return h.apiVersion == "apiextensions.k8s.io/v1" && h.kind == "CustomResourceDefinition" && h.group != "" && h.name != ""
}
