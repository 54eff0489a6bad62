package lsp

import (
	"context"
	"fmt"

	"go.lsp.dev/protocol"

	"github.com/crdkit/crdkit/internal/lsp/complete"
)

func completion(ctx context.Context, v *view, params *protocol.CompletionParams) ([]protocol.CompletionItem, error) {
	d := v.document(params.TextDocument.URI)
	if d == nil {
		return nil, nil
	}
	found, err := complete.Complete(ctx, v.projectOf(d.path), d.path, d.content, d.offset(params.Position))
	items := make([]protocol.CompletionItem, len(found))
	for i, item := range found {
		items[i] = protocol.CompletionItem{
			Label: validText(item.Label), Kind: protocol.CompletionItemKindValue,
			// Editors sort by this text, and would otherwise lose the required fields among the rest.
			SortText: protocol.NewOptional(fmt.Sprintf("%05d", i)),
			TextEdit: &protocol.TextEdit{Range: d.rangeOf(item.Span.Start, item.Span.End), NewText: validText(item.Text)},
		}
		if item.IsField {
			items[i].Kind = protocol.CompletionItemKindField
		}
		if item.Detail != "" {
			items[i].Detail = protocol.NewOptional(validText(item.Detail))
		}
		if item.Documentation != "" {
			items[i].Documentation = markdown(item.Documentation)
		}
	}
	return items, err
}

func hover(ctx context.Context, v *view, params *protocol.HoverParams) (*protocol.Hover, error) {
	d := v.document(params.TextDocument.URI)
	if d == nil {
		return nil, nil
	}
	info, err := complete.Hover(ctx, v.projectOf(d.path), d.path, d.content, d.offset(params.Position))
	if info == nil {
		return nil, err
	}
	return &protocol.Hover{Contents: markdown(info.Markdown), Range: new(d.rangeOf(info.Span.Start, info.Span.End))}, err
}

func markdown(text string) *protocol.MarkupContent {
	return &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: validText(text)}
}
