package backup

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// format is the newest version of the file that this release reads.
const format = 1

var (
	firstLine = regexp.MustCompile(`^# crdkit backup, format (\d+)\n`)
	lastLine  = regexp.MustCompile(`^# end of backup: (\d+) documents\s*$`)
)

type fileWriter struct {
	// out keeps its first error for Flush.
	out       *bufio.Writer
	documents int
}

func (w *fileWriter) write(object *unstructured.Unstructured) error {
	for _, field := range []string{"resourceVersion", "managedFields", "generation", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	text, err := yaml.Marshal(object.Object)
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

// readFile hands over a backup's objects one at a time. Only its end shows that it is whole.
func readFile(path string, use func(*unstructured.Unstructured) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	documents := utilyaml.NewYAMLReader(bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop))))
	for count, line := 0, 1; ; count++ {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s is cut off: it lacks a backup's last line", path)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, line, err)
		}
		if count == 0 {
			if err := checkFormat(text); err != nil {
				return fmt.Errorf("%s %w", path, err)
			}
		}
		if match := lastLine.FindSubmatch(text); match != nil {
			if _, err := documents.Read(); !errors.Is(err, io.EOF) {
				return fmt.Errorf("%s:%d: more follows the end of the backup", path, line)
			}
			if string(match[1]) != strconv.Itoa(count) {
				return fmt.Errorf("%s holds %d documents, but its last line says %s; if you edited it, correct that line", path, count, match[1])
			}
			return nil
		}
		object := new(unstructured.Unstructured)
		if err := utilyaml.Unmarshal(text, &object.Object); err != nil || object.GetKind() == "" || object.GetName() == "" {
			return fmt.Errorf("%s:%d: it is cut off or damaged: %w", path, line, errors.Join(err, errors.New("this is no whole object")))
		}
		if err := use(object); err != nil {
			return err
		}
		line += bytes.Count(text, []byte("\n")) + 1
	}
}

func checkFormat(text []byte) error {
	match := firstLine.FindSubmatch(text)
	if match == nil {
		return errors.New("is not a crdkit backup; for plain manifests, use crdkit install")
	}
	if version, _ := strconv.Atoi(string(match[1])); version > format {
		return fmt.Errorf("has format %d, and this crdkit reads %d: upgrade crdkit", version, format)
	}
	return nil
}
