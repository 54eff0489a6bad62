package manifest

import (
	"encoding/json"
	"fmt"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// Input past one of these limits gets a finding of [RuleLimit] and no content.
const (
	// MaxRequestBytes is the API server's limit on one object as JSON. A list is sent item by item.
	MaxRequestBytes = 3 << 20
	// MaxDocumentBytes bounds a document's text, with room for comments and indentation.
	MaxDocumentBytes = 16 << 20
	// MaxListBytes takes the place of MaxDocumentBytes for a list of objects.
	MaxListBytes = 64 << 20
	// MaxFileBytes bounds a file or stream, which is held in memory while it is split.
	MaxFileBytes = files.MaxBytes
	// MaxDepth bounds how deeply maps and lists nest.
	MaxDepth = 1000
	// MaxAliasValues bounds the keys and values that a document's aliases expand to.
	MaxAliasValues = 1_000_000
	// MaxAliasBytes bounds the text that a document's aliases expand to.
	MaxAliasBytes = 16 << 20
)

// maxJSONGrowth is more than text without aliases can grow by as JSON: "<" becomes "\u003c".
const maxJSONGrowth = 8

const aliasHint = "write the repeated parts out, or generate them with a tool"

func tooDeep(at report.Position) *report.Finding {
	return errorAt(at, RuleLimit, fmt.Sprintf("nesting is past the limit of %d levels", MaxDepth), "")
}

func (s *source) checkTextSize() *report.Finding {
	if len(s.text) <= MaxDocumentBytes {
		return nil
	}
	limit, hint := MaxDocumentBytes, fmt.Sprintf("the API server's request limit is %d MiB", MaxRequestBytes>>20)
	if outlineOf(s.text).hasItems {
		limit, hint = MaxListBytes, "write the list's items as separate documents"
	}
	if len(s.text) <= limit {
		return nil
	}
	message := fmt.Sprintf("document is too large: %d bytes of text, past the limit of %d MiB", len(s.text), limit>>20)
	return errorAt(s.start(), RuleLimit, message, hint)
}

// checkRequestSize encodes an object only if its document could be large enough to matter.
func (o *Object) checkRequestSize() *report.Finding {
	if !o.source.hasAliases && len(o.source.text) < MaxRequestBytes/maxJSONGrowth {
		return nil
	}
	body, err := json.Marshal(o.Content)
	if err != nil || len(body) <= MaxRequestBytes {
		return nil
	}
	message := fmt.Sprintf("object is too large: %d bytes as JSON, past the API server's request limit of %d MiB", len(body), MaxRequestBytes>>20)
	return errorAt(o.inText(""), RuleLimit, message, "split it, or keep large data outside the API")
}
