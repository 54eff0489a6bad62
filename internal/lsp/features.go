package lsp

import (
	"context"

	"go.lsp.dev/protocol"

	"github.com/crdkit/crdkit/internal/system/bug"
)

// features lists the requests that the server answers. Each is announced in capabilities.
func features() map[string]feature {
	return map[string]feature{
		"textDocument/completion": answering(completion),
		"textDocument/hover":      answering(hover),
		"textDocument/codeAction": answering(quickFixes),
		"textDocument/definition": answering(definitions),
		waitMethod:                answering(waitForDiagnostics),
	}
}

func capabilities(encoding protocol.PositionEncodingKind) protocol.ServerCapabilities {
	return protocol.ServerCapabilities{
		PositionEncoding:   encoding,
		CompletionProvider: &protocol.CompletionOptions{},
		HoverProvider:      protocol.Boolean(true),
		CodeActionProvider: &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix}},
		DefinitionProvider: protocol.Boolean(true),
		TextDocumentSync: &protocol.TextDocumentSyncOptions{
			OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindIncremental), Save: protocol.Boolean(true),
		},
		Workspace: &protocol.WorkspaceOptions{
			WorkspaceFolders: &protocol.WorkspaceFoldersServerCapabilities{Supported: new(true), ChangeNotifications: protocol.Boolean(true)},
		},
	}
}

// feature answers a request, in a goroutine of its own, from the view at the moment that it came.
type feature func(ctx context.Context, v *view, params []byte) (any, error)

func answering[P, R any](answer func(context.Context, *view, *P) (R, error)) feature {
	return func(ctx context.Context, v *view, encoded []byte) (_ any, err error) {
		defer bug.Recover(&err)
		params, err := decode[P](encoded)
		if err != nil {
			return nil, err
		}
		return answer(ctx, v, params)
	}
}

// waitMethod is answered once the diagnostics for all earlier messages have been published. It is for scripts and tests.
const waitMethod = "crdkit/waitForDiagnostics"

func waitForDiagnostics(ctx context.Context, v *view, _ *struct{}) (any, error) {
	_, err := v.diagnoser.wait(ctx)
	return nil, err
}
