package lsp

import (
	"context"

	"go.lsp.dev/protocol"

	"github.com/crdkit/crdkit/internal/lsp/definition"
)

func definitions(ctx context.Context, v *view, params *protocol.DefinitionParams) (locations []protocol.Location, _ error) {
	d := v.document(params.TextDocument.URI)
	if d == nil {
		return nil, nil
	}
	targets, err := definition.Find(ctx, v.projectOf(d.path), d.path, d.content, d.offset(params.Position))
	for _, target := range targets {
		if t, unreadable := v.textOf(target.Path); unreadable == nil {
			start := t.span(target.Line, target.Column, 0).Start
			locations = append(locations, protocol.Location{URI: v.uriOf(target.Path), Range: protocol.Range{Start: start, End: start}})
		}
	}
	return locations, err
}
