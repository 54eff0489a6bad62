package manifest

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// File is a file, a stream, an app's output, or a folder that is skipped as a whole.
type File struct {
	// Path is the path as reached from the argument, cleaned and with slashes; "-" for standard input.
	Path string
	// Relative is the path below the argument; the base name for a file that was named.
	Relative string
	// Real is the absolute path, with links resolved. It is empty unless the file is in a files.Source.
	Real string
	// Folder is the real path of the folder that the file was found in. A link's target may be in another.
	Folder string
	// Skip, when not empty, says why the file is not read.
	Skip string
	// Excluded tells that Options.Exclude is the reason.
	Excluded bool
	// App names the app whose output this is.
	App string
	// Size is the length in bytes.
	Size int64

	source     files.Source // nil if the bytes are buffered
	buffered   []byte
	named      bool // given as an argument, so judged whatever it holds
	linked     bool
	unreadable bool // Skip is an error, and hides what may be manifests
	memo       *memo.Table

	rendered  bool
	origin    Origin
	documents []Document
}

// Name is the file's own name. Path may not end in just that, as in git:main:kustomization.yaml.
func (f *File) Name() string {
	if f.Real == "" {
		return path.Base(f.Path)
	}
	return path.Base(f.Relative)
}

// FromBytes is a file that is already in memory. Like a folder's, it is skipped if
// it holds no manifest.
func FromBytes(name string, content []byte) *File {
	return &File{Path: name, Relative: name, Size: int64(len(content)), buffered: content}
}

// Split returns the documents of a text, whatever they hold.
func Split(name string, content []byte) []Document {
	return split(&File{Path: name, Relative: name, named: true}, DecodeText(content))
}

// Named says whether the file was itself an argument.
func (f *File) Named() bool { return f.named && !f.IsRendered() }

// IsRendered says whether the file is an app's output.
func (f *File) IsRendered() bool { return f != nil && f.rendered }

// Documents reads the file and splits it, leaving the parsing to [Document.Objects].
// It may be called again, and from several goroutines. A file that is skipped, or that lies
// in a folder and holds no manifest, gives one document with one skipped object.
// Only a named file that cannot be read is an error.
func (f *File) Documents() ([]Document, error) { return f.documentsOf(nil) }

// documentsOf does not split a file whose text names none of the kinds.
func (f *File) documentsOf(kinds []string) ([]Document, error) {
	name := f.Name()
	switch {
	case f.Skip != "":
		return f.skipped(f.Skip, f.unreadable), nil
	case f.IsRendered():
		return f.documents, nil
	case f.named:
	case skipByName(name) != "":
		return f.skipped(skipByName(name), false), nil
	case !hasManifestExtension(name) || f.Size > MaxListBytes:
		if head, err := f.read(headBytes); err != nil {
			return f.skipped(whyUnreadable(err), hasManifestExtension(name)), nil
		} else if !remembered(Document{File: f, Text: head}, "begins like a manifest", func() bool { return beginsLikeManifest(DecodeText(head)) }) {
			return f.skipped(skipNoManifest, false), nil
		}
	}
	if f.Size > MaxFileBytes {
		message := fmt.Sprintf("file is too large: past the limit of %d MiB", MaxFileBytes>>20)
		return []Document{{File: f, Line: 1, refusal: errorAt(report.Position{}, RuleLimit, message, "split it into several files")}}, nil
	}
	raw, err := f.read(MaxFileBytes)
	if err != nil && f.named {
		return nil, cannotRead(f.Path, err)
	} else if err != nil {
		return f.skipped(whyUnreadable(err), true), nil
	}
	text := DecodeText(raw)
	if len(kinds) > 0 && !mentionsAny(text, kinds) {
		return nil, nil
	}
	return f.rememberedSplit(text, func() []Document { return f.documentsIn(name, text) }), nil
}

func (f *File) documentsIn(name string, text []byte) []Document {
	if !f.named && !mentionsType(text) {
		return f.skipped(whyNoManifest(name), false)
	}
	documents := split(f, text)
	switch {
	case f.named:
	case !holdsManifest(name, documents):
		return f.skipped(whyNoManifest(name), false)
	case slices.ContainsFunc(documents, Document.isTemplate):
		return f.skipped(SkipTemplate, false)
	}
	return documents
}

func (f *File) skipped(reason string, unreadable bool) []Document {
	return []Document{{File: f, Line: 1, skip: reason, unreadable: unreadable}}
}

// HoldsObjects says whether anything in the file would be sent to a server.
func (f *File) HoldsObjects() bool {
	documents, _ := f.Documents()
	return slices.ContainsFunc(documents, func(d Document) bool {
		return remembered(d, "holds objects", func() bool {
			return slices.ContainsFunc(d.Objects(), func(o *Object) bool { return o.Skip == "" })
		})
	})
}

// Buffer reads the file into memory, where later changes cannot reach it, and returns its bytes.
func (f *File) Buffer() []byte {
	if f.Skip == "" && f.Size <= MaxListBytes {
		if raw, err := f.read(MaxFileBytes); err == nil { // Documents reports an error
			f.source, f.buffered = nil, raw
		}
	}
	return f.buffered
}

func (f *File) read(limit int64) ([]byte, error) {
	if f.source == nil {
		return f.buffered, nil
	}
	return files.ReadHead(f.source, f.Real, f.Size, limit)
}

func (f *File) open() (io.ReadCloser, error) {
	if f.source == nil {
		return io.NopCloser(bytes.NewReader(f.buffered)), nil
	}
	return f.source.Open(f.Real)
}

func whyUnreadable(err error) string { return "it cannot be read: " + files.Cause(err).Error() }

func cannotRead(name string, err error) error {
	return fmt.Errorf("cannot read %s: %w", name, files.Cause(err))
}
