// Package lsp is the language server.
package lsp

import _ "go.lsp.dev/protocol"
