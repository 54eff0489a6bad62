package files

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Recorder is a Source that notes each answer that it gives, so that work which
// depends only on those answers can be cached. It is not safe for concurrent use.
type Recorder struct {
	Source
	Record
}

// Record holds answers, by question. A question is one letter for the method, and a name.
type Record map[string]string

// NewRecorder wraps a Source.
func NewRecorder(source Source) *Recorder { return &Recorder{source, Record{}} }

const absent = "absent"

func (r *Recorder) note(question string, err error, answer string) {
	if err != nil {
		answer = absent
	}
	r.Record[question] = answer
}

// Open implements Source. It reads the whole file.
func (r *Recorder) Open(name string) (io.ReadCloser, error) {
	content, err := Read(r.Source, name)
	digest := sha256.Sum256(content)
	r.note("o"+name, err, string(digest[:]))
	return io.NopCloser(bytes.NewReader(content)), err
}

// Stat implements Source.
func (r *Recorder) Stat(name string) (fs.FileInfo, error) {
	info, err := r.Source.Stat(name)
	r.note("s"+name, err, fmt.Sprint(err == nil && info.IsDir()))
	return info, err
}

// ReadDir implements Source.
func (r *Recorder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := r.Source.ReadDir(name)
	r.note("d"+name, err, fmt.Sprintf("%q", entries))
	return entries, err
}

// Resolve implements Source.
func (r *Recorder) Resolve(name string) (string, error) {
	resolved, err := r.Source.Resolve(name)
	r.note("r"+name, err, resolved)
	return resolved, err
}

// Holds reports whether a source gives the same answers.
func (r Record) Holds(source Source) bool {
	again := NewRecorder(source)
	for question, answer := range r {
		switch name := question[1:]; question[0] {
		case 'o':
			_, _ = again.Open(name)
		case 's':
			_, _ = again.Stat(name)
		case 'd':
			_, _ = again.ReadDir(name)
		case 'r':
			_, _ = again.Resolve(name)
		}
		if again.Record[question] != answer {
			return false
		}
	}
	return true
}

// Opened returns the names of the files that were read, in order.
func (r Record) Opened() (names []string) {
	for question, answer := range r {
		if name, ok := strings.CutPrefix(question, "o"); ok && answer != absent {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Digest changes whenever an answer does.
func (r Record) Digest() []byte {
	hash := sha256.New()
	for _, question := range slices.Sorted(maps.Keys(r)) {
		_, _ = fmt.Fprintf(hash, "%s\x00%s\x00", question, r[question])
	}
	return hash.Sum(nil)
}
