package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/workspace/manifest/blockyaml"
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
// It gives up, with ok false, on all but YAML in the usual block style, and vendored JSON.
func (f *File) SkimCRDs() (crds []SkimmedCRD, ok bool) {
	if f.Skip != "" || f.IsRendered() || !hasManifestExtension(f.Path) || f.Size > MaxDocumentBytes {
		return nil, false
	}
	opened, err := f.open()
	if err != nil {
		return nil, false // the parser's path says why
	}
	defer func() { _ = opened.Close() }()
	buffer := skimBuffers.Get().(*bytes.Buffer)
	defer skimBuffers.Put(buffer)
	buffer.Reset()
	file := bufio.NewReaderSize(opened, len(compactStart))
	if head, _ := file.Peek(len(compactStart)); string(head) == compactStart {
		crds, ok = skimCompact(file, buffer.AvailableBuffer()[:chunkBytes])
	} else {
		crds, ok = skimYAML(file, buffer)
	}
	documents := sync.OnceValues(f.Documents)
	for i := range crds {
		crds[i].file, crds[i].documents = f, documents
	}
	return crds, ok
}

var definitionFields = blockyaml.Fields{
	"apiVersion": nil, "kind": nil, "items": {}, "sops": {},
	"metadata": {"annotations": {localConfigAnnotation: nil}}, "spec": {"group": nil, "names": {"kind": nil}},
}

func skimYAML(file io.Reader, buffer *bytes.Buffer) (crds []SkimmedCRD, ok bool) {
	if _, err := buffer.ReadFrom(io.LimitReader(file, MaxFileBytes)); err != nil {
		return nil, false
	}
	text := buffer.Bytes()
	if bytes.IndexByte(text, '\r') >= 0 || bytes.HasPrefix(text, []byte(byteOrderMark)) {
		text = DecodeText(text)
	}
	for _, document := range split(nil, text) {
		if document.refusal != nil || document.isJSON {
			return nil, false
		} else if contentOffset(document.Text) == len(document.Text) {
			continue
		}
		content := document.pick(definitionFields)
		o, defines := outlineOfContent(content), (&Object{Content: content}).Defines()
		if o.apiVersion != CRDAPIVersion || o.kind != CRDKind.Kind || defines.Group == "" || defines.Kind == "" ||
			o.hasItems || content["sops"] != nil || whyNotSent(o, content) != "" {
			return nil, false
		}
		crds = append(crds, SkimmedCRD{Defines: defines, Line: document.startLine()})
	}
	return crds, true
}

// compactStart begins the one line of JSON, with sorted keys, that crdkit vendor writes.
const compactStart = `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":`

func skimCompact(file io.Reader, buffer []byte) ([]SkimmedCRD, bool) {
	size, _ := io.ReadFull(file, buffer)
	head, _, found := bytes.Cut(buffer[:size], []byte(`,"versions":[`))
	var crd Object
	if !found || bytes.Contains(head, []byte(localConfigAnnotation)) || json.Unmarshal(slices.Concat(head, []byte("}}")), &crd.Content) != nil {
		return nil, false
	}
	var tail []byte // the end of the last chunk
	for ended := false; size > 0; size, _ = io.ReadFull(file, buffer) {
		chunk := buffer[:size]
		end := bytes.IndexByte(chunk, '\n')
		// A second line would be a second object.
		if ended || end >= 0 && end < size-1 || beginsSecondValue(chunk) || beginsSecondValue(append(tail, chunk[:min(size, 16)]...)) {
			return nil, false
		}
		ended, tail = end >= 0, slices.Clone(chunk[max(size-16, 0):])
	}
	return []SkimmedCRD{{Defines: crd.Defines(), Line: 1}}, crd.Defines().Group != "" && crd.Defines().Kind != ""
}

// beginsSecondValue looks for a map's start that follows neither a key nor a list's bracket or comma.
func beginsSecondValue(text []byte) bool {
	for {
		i := bytes.Index(text, []byte(`{"`))
		if i < 0 {
			return false
		}
		if i > 0 && strings.IndexByte(":[,", text[i-1]) < 0 {
			return true
		}
		text = text[i+1:]
	}
}

// Parse returns the CRD's content, or an error with the position of what is wrong in its text.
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
			if object.Content == nil && len(object.Findings) > 0 {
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

const chunkBytes = 64 << 10

var skimBuffers = sync.Pool{New: func() any { return bytes.NewBuffer(make([]byte, chunkBytes)) }}
