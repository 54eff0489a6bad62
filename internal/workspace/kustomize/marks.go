package kustomize

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"unicode"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// markKey is a field of an object from a file, and an annotation of a generated one.
const markKey = "crdkit-origin"

// marks tell which file each object of a run began in. Kustomize's own origin annotations would
// too, but they nearly double the time of a large build, and a JSON patch can notice them.
// An object that gets no mark, or loses it, has no origin. Nil marks mark nothing.
type marks struct{ files []string }

func (m *marks) next(file string) string {
	m.files = append(m.files, file)
	return strconv.Itoa(len(m.files) - 1)
}

// inFile adds a mark as the first field of each document that clearly is a map.
func (m *marks) inFile(file string, text []byte) []byte {
	if m == nil {
		return text
	}
	field := fmt.Sprintf("%q: %s", markKey, m.next(file))
	marked, atStart := make([]byte, 0, len(text)+len(field)+1), true
	for line := range bytes.Lines(text) {
		rest, separates := bytes.CutPrefix(line, []byte("---"))
		if !atStart && !separates {
			marked = append(marked, line...)
			continue
		}
		rest = bytes.TrimSpace(rest)
		switch atStart = len(rest) == 0 || rest[0] == '#'; {
		case atStart:
		case line[0] == '{' && !bytes.HasPrefix(bytes.TrimSpace(rest[1:]), []byte("}")):
			marked, line = fmt.Appendf(marked, "{%s, ", field), line[1:]
		case unicode.IsLetter(rune(line[0])) && line[0] < unicode.MaxASCII && bytes.ContainsRune(line, ':'):
			marked = fmt.Appendf(marked, "%s\n", field)
		}
		marked = append(marked, line...)
	}
	return marked
}

// inGenerator returns a generator's entry with a mark, unless it merges with an earlier object, and so takes that one's.
func (m *marks) inGenerator(file string, entry any) any {
	fields, ok := entry.(map[string]any)
	if m == nil || !ok || fields["behavior"] == "merge" {
		return entry
	}
	return withValueAt(fields, m.next(file), "options", "annotations", markKey)
}

// withValueAt returns a copy of some fields that has a value at a path.
func withValueAt(fields map[string]any, value any, path ...string) map[string]any {
	if len(path) > 1 {
		inner, _ := fields[path[0]].(map[string]any)
		value = withValueAt(inner, value, path[1:]...)
	}
	changed := map[string]any{}
	maps.Copy(changed, fields)
	changed[path[0]] = value
	return changed
}

// take removes an object's mark, and returns its file or "".
func (m *marks) take(object *resource.Resource) (file string, err error) {
	if m == nil {
		return "", nil
	}
	field, err := object.Pipe(yaml.Clear(markKey))
	mark := yaml.GetValue(field)
	if annotations := object.GetAnnotations(); err == nil && annotations[markKey] != "" {
		mark = annotations[markKey]
		delete(annotations, markKey)
		err = object.SetAnnotations(annotations)
	}
	if number, notNumber := strconv.Atoi(mark); notNumber == nil && number >= 0 && number < len(m.files) {
		file = m.files[number]
	}
	return file, err
}

// errMarkCopied makes the build run again without marks. It is never reported.
var errMarkCopied = errors.New("a mark was copied into an object")

// checkRemoved takes an object after take, and its text. A mark is still there if a patch or a
// replacement copied it, or if a built-in plugin read a marked file as data.
func (m *marks) checkRemoved(object *resource.Resource, text []byte) error {
	if m == nil {
		return nil
	}
	found := bytes.Contains(text, []byte(markKey))
	if object.GetKind() == "Secret" {
		for _, encoded := range object.GetDataMap() {
			decoded, _ := base64.StdEncoding.DecodeString(encoded) // a generator writes valid base64
			found = found || bytes.Contains(decoded, []byte(markKey))
		}
	}
	if found {
		return errMarkCopied
	}
	return nil
}
