package lsp

import (
	"bytes"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// view is all that the editor has said up to one moment. It does not change.
type view struct {
	client    *protocol.ClientCapabilities
	encoding  protocol.PositionEncodingKind
	diagnoser *diagnoser

	cause    cause
	settings settings
	folders  []folder
	// documents end with the one that changed last, whose text counts if two are the same file.
	documents []*document
	// scopes are sorted, so a folder comes before those within it.
	scopes   []scope
	projects map[scope]*project.Project
}

// folder is one of the editor's: its path there, and with symbolic links resolved.
type folder struct{ given, real string }

// document is a file that is open in the editor.
type document struct {
	*text
	uri uri.URI
	// path has its symbolic links resolved.
	path    string
	version int32
}

// document returns nil for a file that is not open.
func (v *view) document(address uri.URI) *document {
	if i := slices.IndexFunc(v.documents, func(d *document) bool { return d.uri == address }); i >= 0 {
		return v.documents[i]
	}
	return nil
}

// documentAt is document for a real path.
func (v *view) documentAt(path string) *document {
	for _, d := range slices.Backward(v.documents) {
		if d.path == path {
			return d
		}
	}
	return nil
}

// projectOf returns the innermost project that holds a real path. Every document has one.
func (v *view) projectOf(path string) *project.Project {
	for _, at := range slices.Backward(v.scopes) {
		if files.Within(at.path, path) {
			return v.projects[at]
		}
	}
	return nil
}

// uriOf names a real path as the editor would, through the symbolic links by which it came there.
func (v *view) uriOf(path string) uri.URI {
	if d := v.documentAt(path); d != nil {
		return d.uri
	}
	for _, f := range v.folders {
		if relative, err := filepath.Rel(f.real, path); err == nil && filepath.IsLocal(relative) {
			return uri.File(filepath.Join(f.given, relative))
		}
	}
	return uri.File(path)
}

// textOf returns the text at a real path, from the editor or else from the disk.
func (v *view) textOf(path string) (*text, error) {
	if d := v.documentAt(path); d != nil {
		return d.text, nil
	}
	content, err := files.Read(files.Disk, path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(content, []byte("\xFF\xFE")) || bytes.HasPrefix(content, []byte("\xFE\xFF")) {
		content = manifest.DecodeText(content)
	}
	t := newText(content, v.encoding)
	// An editor takes the mark off when it opens a file.
	t.lines[0] = t.markLength()
	return t, nil
}
