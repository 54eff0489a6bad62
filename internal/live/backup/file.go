package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/yamltext"
)

// format is the newest version of the file that this release reads.
const format = 1

var (
	firstLine = lazyregexp.New(`^# crdkit backup, format (\d+)\r?\n`)
	lastLine  = lazyregexp.New(`^# end of backup: (\d+) documents\s*$`)
)

type fileWriter struct {
	// out keeps its first error for Flush.
	out       *bufio.Writer
	documents int
}

func (w *fileWriter) write(object *unstructured.Unstructured) error {
	// The generation is kept: restore needs it to tell a current status from a stale one.
	for _, field := range []string{"resourceVersion", "managedFields", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	text, err := yamltext.Marshal(object.Object)
	if err != nil {
		return err
	}
	if w.documents++; w.documents == 1 {
		_, _ = fmt.Fprintf(w.out, "# crdkit backup, format %d\n", format)
	}
	_, err = fmt.Fprintf(w.out, "%s---\n", text)
	return err
}

func (w *fileWriter) close() error {
	_, _ = fmt.Fprintf(w.out, "# end of backup: %d documents\n", w.documents)
	return w.out.Flush()
}

// document is the text of one object in a backup.
type document struct {
	file        string
	index, line int
	text        []byte
}

// documents gives a backup's documents in order. A cut-off backup gives an error only at the end.
func (in *input) documents() iter.Seq2[document, error] {
	return func(yield func(document, error) bool) {
		if err := splitDocuments(in.name, in.fromStart(), func(d document) bool { return yield(d, nil) }); err != nil {
			yield(document{}, err)
		}
	}
}

// splitDocuments stops early, with no error, when use returns false.
func splitDocuments(name string, stream *bufio.Reader, use func(document) bool) error {
	if err := checkFormat(name, stream); err != nil {
		return err
	}
	documents := utilyaml.NewYAMLReader(stream)
	for count, line := 0, 1; ; count++ {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s is cut off: it lacks a backup's last line", name)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", name, line, err)
		}
		if match := lastLine().FindSubmatch(text); match != nil {
			if _, err := documents.Read(); !errors.Is(err, io.EOF) {
				return fmt.Errorf("%s:%d: more follows the end of the backup", name, line)
			}
			if string(match[1]) != strconv.Itoa(count) {
				return fmt.Errorf("%s holds %d documents, but its last line says %s; if you edited it, correct that line", name, count, match[1])
			}
			return nil
		}
		if !use(document{name, count, line, text}) {
			return nil
		}
		line += bytes.Count(text, []byte("\n")) + 1
	}
}

func (d document) decode() (*unstructured.Unstructured, error) {
	content, err := unmarshalWithoutMerges(d.text)
	object := &unstructured.Unstructured{Object: content}
	if err != nil || object.GetKind() == "" || object.GetName() == "" {
		return nil, fmt.Errorf("%s:%d: it is cut off or damaged: %w", d.file, d.line, cmp.Or(err, errors.New("the object has no kind or no name")))
	}
	return object, nil
}

// decodeBOM undoes what an editor or a Windows shell may have done to the file's encoding.
func decodeBOM(raw io.Reader) io.Reader {
	return transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
}

// checkFormat looks at the first line, without consuming it.
func checkFormat(name string, stream *bufio.Reader) error {
	start, err := stream.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	if len(start) == 0 {
		return fmt.Errorf("%s is empty", name)
	}
	match := firstLine().FindSubmatch(start)
	if match == nil {
		return fmt.Errorf("%s is not a crdkit backup; for plain manifests, use crdkit install", name)
	}
	if version, _ := strconv.Atoi(string(match[1])); version > format {
		return fmt.Errorf("%s has format %d, and this crdkit reads %d: upgrade crdkit", name, version, format)
	}
	return nil
}
