// Package definition finds what the text at a cursor refers to: an object, a file, or a CRD.
package definition

import (
	"context"
	"slices"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// Target is a place in a file.
type Target struct {
	// Path is a real path.
	Path string
	// Line and Column are as in a finding: they count from 1, and Column counts characters.
	Line, Column int
}

// request is one question about the file at a real path.
type request struct {
	*project.Project
	path   string
	text   []byte
	offset int
	at     cursor.Cursor
}

// Find returns the definitions of what is at an offset of a file's text. A file that
// several overlays use may have one for each.
func Find(ctx context.Context, p *project.Project, path string, text []byte, offset int) ([]Target, error) {
	r := request{Project: p, path: p.Abs(path), text: text, offset: offset, at: cursor.At(text, offset)}
	for _, find := range []func(context.Context) ([]report.Position, error){r.namedFiles, r.referredObjects, r.definingCRD} {
		positions, err := find(ctx)
		if targets := r.targets(positions); err != nil || len(targets) > 0 {
			return targets, err
		}
	}
	return nil, nil
}

// targets leaves out repeats, and what an editor cannot open, such as a file in a chart's archive.
func (r request) targets(positions []report.Position) (targets []Target) {
	for _, position := range positions {
		t := Target{r.Abs(position.File), max(position.Line, 1), max(position.Column, 1)}
		if !slices.Contains(targets, t) && r.isFile(t.Path) {
			targets = append(targets, t)
		}
	}
	return targets
}

func (r request) isFile(path string) bool {
	return files.Exists(r.Files, path) && !files.IsFolder(r.Files, path)
}
