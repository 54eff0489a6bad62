package complete

import (
	"bytes"
	"slices"
	"sync"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// request is one call of Complete or Hover. A broken project only means fewer schemas: the diagnostics say what is wrong.
type request struct {
	project *project.Project
	path    string
	text    []byte
	offset  int
	cursor  cursor.Cursor

	// These are worked out on first use.
	builtIns func() *builtIns
	repaired *project.Project
	kinds    map[kindName]schema
}

func newRequest(p *project.Project, path string, text []byte, offset int) *request {
	return &request{
		project: p, path: p.Abs(path), text: text, offset: offset, cursor: cursor.At(text, offset),
		builtIns: sync.OnceValue(func() *builtIns { return builtInsOf(p) }), kinds: map[kindName]schema{},
	}
}

// view returns the project with a version of the file that parses, since half-typed text would fail
// the apps that bring its CRD or its chart. That is the text without the word being typed, or else the saved file.
func (r *request) view() *project.Project {
	if r.repaired != nil {
		return r.repaired
	}
	text, at := r.text, r.cursor
	if at.Role == cursor.Block {
		at = at.Inside()
	}
	if at.Role == cursor.Key && at.Node.Bare && !at.Quoted {
		text = slices.Concat(text[:at.Span.Start], text[at.Span.End:])
	}
	if !bytes.Contains(text, []byte("{{")) && manifest.CheckSyntax(text) != nil {
		if saved, err := files.Read(files.Disk, r.path); err == nil {
			text = saved
		}
	}
	if r.repaired = r.project; !bytes.Equal(text, r.text) {
		r.repaired = r.project.Next(nil)
		r.repaired.Fetcher = r.project.Fetcher
		r.repaired.Files = files.Overlay(r.project.Files, map[string][]byte{r.path: text})
	}
	return r.repaired
}
