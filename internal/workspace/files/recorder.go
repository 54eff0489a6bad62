package files

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crdkit/crdkit/internal/system/memo"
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

func answerOf(answer string, err error) string {
	if err != nil {
		return absent
	}
	return answer
}

func openAnswer(content []byte, err error) string {
	key := memo.KeyOf(content)
	return answerOf(string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, key[0]), key[1])), err)
}

func statAnswer(info fs.FileInfo, err error) string {
	return answerOf(strconv.FormatBool(err == nil && info.IsDir()), err)
}

func readDirAnswer(entries []fs.DirEntry, err error) string {
	return answerOf(fmt.Sprintf("%q", entries), err)
}

// Open implements Source. It reads the whole file.
func (r *Recorder) Open(name string) (io.ReadCloser, error) {
	content, err := Read(r.Source, name)
	r.Record["o"+name] = openAnswer(content, err)
	return io.NopCloser(bytes.NewReader(content)), err
}

// Stat implements Source.
func (r *Recorder) Stat(name string) (fs.FileInfo, error) {
	info, err := r.Source.Stat(name)
	r.Record["s"+name] = statAnswer(info, err)
	return info, err
}

// ReadDir implements Source.
func (r *Recorder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := r.Source.ReadDir(name)
	r.Record["d"+name] = readDirAnswer(entries, err)
	return entries, err
}

// Resolve implements Source.
func (r *Recorder) Resolve(name string) (string, error) {
	resolved, err := r.Source.Resolve(name)
	r.Record["r"+name] = answerOf(resolved, err)
	return resolved, err
}

// Holds reports whether a source gives the same answers.
func (r Record) Holds(source Source) bool {
	for question, answer := range r {
		var now string
		switch name := question[1:]; question[0] {
		case 'o':
			now = openAnswer(Read(source, name))
		case 's':
			now = statAnswer(source.Stat(name))
		case 'd':
			now = readDirAnswer(source.ReadDir(name))
		case 'r':
			now = answerOf(source.Resolve(name))
		}
		if now != answer {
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
