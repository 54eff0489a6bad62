package definition

import (
	"cmp"
	"context"
	"slices"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/reference"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// referredObjects follows a reference. It looks among the rendered objects for the fields that
// were written at the cursor, so a name is followed as it is after prefixes and hashes.
func (r request) referredObjects(ctx context.Context) (targets []report.Position, _ error) {
	at := r.at
	if at.Role == cursor.Block {
		at = at.Inside()
	}
	// In a template's action there is no node.
	if at.Node != nil && at.Node.Value == "" {
		return nil, nil
	}
	w, err := r.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	users := r.filesMadeFromThis(w)
	if len(users) == 0 {
		return nil, nil
	}
	config, err := r.Config()
	if err != nil {
		return nil, err
	}
	index, err := reference.New(ctx, w, reference.Options{Namespace: cmp.Or(config.Check.Namespace, "default")})
	if err != nil {
		return nil, err
	}
	isAtCursor := r.matcher(at.Node)
	err = manifest.Scan(ctx, manifest.Documents(users), func(object *manifest.Object) error {
		for _, link := range index.Links(object) {
			written := object.Locate(link.Field)
			if written.File = cmp.Or(written.File, object.File.Path); isAtCursor(written) {
				targets = append(targets, link.Targets()...)
			}
		}
		return nil
	})
	return targets, err
}

// filesMadeFromThis returns the file itself if it is loose, and the outputs of the apps that read it.
func (r request) filesMadeFromThis(w *workspace.Workspace) (users []*manifest.File) {
	relative := w.Relative(r.path)
	for _, file := range w.Files {
		if a := w.AppOf(file); a == nil && file.Real == r.path || a != nil && w.Uses(a, relative) {
			users = append(users, file)
		}
	}
	return users
}

func (r request) isHere(p report.Position) bool { return r.Abs(p.File) == r.path }

// matcher returns a test of whether a field was written at a node, or on the cursor's line if node is nil.
// A field that a chart takes from its values was written both there and in the template, which is related.
func (r request) matcher(node *cursor.Node) func(report.Position) bool {
	span := cursor.Span{Start: r.offset, End: r.offset}
	if node != nil {
		span = node.ValueSpan
		if node.Key != "" {
			span.Start = node.KeySpan.Start
		}
	}
	line, first := cursor.LineAndColumn(r.text, span.Start)
	lastLine, last := cursor.LineAndColumn(r.text, span.End)
	return func(p report.Position) bool {
		// A position may be that of the quote before the span.
		if p.Line == line && (node == nil || p.Column >= first-1 && (p.Column <= last || lastLine > line)) && r.isHere(p) {
			return true
		}
		return slices.ContainsFunc(p.Related.All(), func(l report.Location) bool {
			return l.Line == line && r.isHere(report.Position{File: l.File})
		})
	}
}
