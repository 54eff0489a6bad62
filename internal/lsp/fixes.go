package lsp

import (
	"context"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdkit/crdkit/internal/lsp/fix"
)

// quickFixes goes by whole lines, so that the cursor need not be on the underlined word.
func quickFixes(ctx context.Context, v *view, params *protocol.CodeActionParams) (actions []protocol.CodeAction, _ error) {
	d, only := v.document(params.TextDocument.URI), params.Context.Only
	if d == nil || len(only) > 0 && !slices.Contains(only, protocol.CodeActionKindQuickFix) {
		return nil, nil
	}
	problems, err := v.problemsIn(ctx, d)
	for _, p := range problems {
		if line := p.diagnostic.Range.Start.Line; line < params.Range.Start.Line || line > params.Range.End.Line {
			continue
		}
		fixes := fix.For(p.finding, d.content)
		for _, f := range fixes {
			actions = append(actions, protocol.CodeAction{
				Title: validText(f.Title), Kind: new(protocol.CodeActionKindQuickFix), IsPreferred: new(len(fixes) == 1),
				Diagnostics: []protocol.Diagnostic{p.diagnostic}, Edit: v.workspaceEdit(d, f.Edits),
			})
		}
	}
	return actions, err
}

// workspaceEdit names the document's version if the editor can take it, so that a late fix is refused.
func (v *view) workspaceEdit(d *document, edits []fix.Edit) *protocol.WorkspaceEdit {
	var plain []protocol.TextEdit
	versioned := &protocol.TextDocumentEdit{}
	versioned.TextDocument.URI, versioned.TextDocument.Version = d.uri, &d.version
	for _, edit := range edits {
		converted := protocol.TextEdit{Range: d.rangeOf(edit.Start, edit.End), NewText: validText(edit.Text)}
		plain, versioned.Edits = append(plain, converted), append(versioned.Edits, &converted)
	}
	if w := v.client.Workspace; w != nil && w.WorkspaceEdit != nil && isTrue(w.WorkspaceEdit.DocumentChanges) {
		return &protocol.WorkspaceEdit{DocumentChanges: []protocol.DocumentChange{versioned}}
	}
	return &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{d.uri: plain}}
}
