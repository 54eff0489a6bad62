package manifest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
)

// File is a file, a stream, or a folder that is skipped as a whole.
type File struct {
	// Path is the path as reached from the argument, cleaned and with slashes; "-" for standard input.
	Path string
	// Relative is the path below the argument; the base name for a file that was named.
	Relative string
	// Skip, when not empty, says why the file is not read.
	Skip string
	// Excluded tells that Options.Exclude is the reason.
	Excluded bool
	// Size is the length in bytes.
	Size int64

	real     string // where a regular file is read from; empty for a stream
	buffered []byte // a stream's bytes
	named    bool   // given as an argument, so judged whatever it holds
	linked   bool
}

// FromBytes is a file that is already in memory. Like a folder's, it is skipped if
// it holds no manifest.
func FromBytes(name string, content []byte) *File {
	return &File{Path: name, Relative: name, Size: int64(len(content)), buffered: content}
}

// Named says whether the file was itself an argument.
func (f *File) Named() bool { return f.named }

// IsChart says whether this is the Chart.yaml of a Helm chart that was skipped.
func (f *File) IsChart() bool { return f.Skip == skipChart && path.Base(f.Path) == chartFile }

// Documents reads the file and splits it, leaving the parsing to [Document.Objects].
// It may be called again, and from several goroutines. A file that is skipped, or that lies
// in a folder and holds no manifest, gives one document with one skipped object.
func (f *File) Documents() ([]Document, error) { return f.documentsWith(nil) }

// documentsWith does not split a file whose text lacks the word.
func (f *File) documentsWith(word []byte) ([]Document, error) {
	if f.Skip != "" {
		return f.skipped(f.Skip), nil
	}
	name := path.Base(f.Path)
	if !f.named {
		if reason := skipByName(name); reason != "" {
			return f.skipped(reason), nil
		}
		if !hasManifestExtension(name) || f.Size > MaxListBytes {
			head, err := f.read(headBytes)
			if err != nil {
				return nil, err
			}
			if !beginsLikeManifest(DecodeText(head)) {
				return f.skipped(skipNoManifest), nil
			}
		}
	}
	if f.Size > MaxFileBytes {
		return []Document{{File: f, Line: 1, refusal: &Fault{
			Rule:    RuleLimit,
			Message: fmt.Sprintf("file is too large: past the limit of %d MiB", MaxFileBytes>>20),
			Hint:    "split it into several files",
		}}}, nil
	}
	raw, err := f.read(MaxFileBytes)
	if err != nil {
		return nil, err
	}
	text := DecodeText(raw)
	if !bytes.Contains(text, word) {
		return nil, nil
	}
	if !f.named && !mentionsType(text) {
		return f.skipped(whyNoManifest(name)), nil
	}
	documents := split(f, text)
	if !f.named && !holdsManifest(name, documents) {
		return f.skipped(whyNoManifest(name)), nil
	}
	return documents, nil
}

func (f *File) skipped(reason string) []Document {
	return []Document{{File: f, Line: 1, skip: reason}}
}

func (f *File) read(limit int64) ([]byte, error) {
	if f.real == "" {
		return f.buffered, nil
	}
	raw, err := readFile(f.real, limit)
	if err != nil {
		return nil, cannotRead(f.Path, err)
	}
	return raw, nil
}

func readFile(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return readLimited(file, info.Size(), limit)
}

func readLimited(r io.Reader, expected, limit int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(expected, limit)+bytes.MinRead))
	_, err := buffer.ReadFrom(io.LimitReader(r, limit))
	return buffer.Bytes(), err
}
