package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	yaml "go.yaml.in/yaml/v3"
)

// Input past one of these limits gets a fault of [RuleLimit] and no content.
const (
	// MaxRequestBytes is the API server's limit on one object as JSON. A list is sent item by item.
	MaxRequestBytes = 3 << 20
	// MaxDocumentBytes bounds a document's text, with room for comments and indentation.
	MaxDocumentBytes = 16 << 20
	// MaxListBytes takes the place of MaxDocumentBytes for a list of objects.
	MaxListBytes = 64 << 20
	// MaxFileBytes bounds a file or stream, which is held in memory while it is split.
	MaxFileBytes = 512 << 20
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

func tooDeep(at Position) *Fault {
	return &Fault{Rule: RuleLimit, Position: at, Message: fmt.Sprintf("nesting is past the limit of %d levels", MaxDepth)}
}

func (s *source) checkTextSize() *Fault {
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
	return &Fault{Rule: RuleLimit, Message: message, Hint: hint, Position: s.start()}
}

// checkRequestSize encodes an object only if its document could be large enough to matter.
func (o *Object) checkRequestSize() *Fault {
	if !o.source.hasAliases && len(o.source.text) < MaxRequestBytes/maxJSONGrowth {
		return nil
	}
	body, err := json.Marshal(o.Content)
	if err != nil || len(body) <= MaxRequestBytes {
		return nil
	}
	message := fmt.Sprintf("object is too large: %d bytes as JSON, past the API server's request limit of %d MiB", len(body), MaxRequestBytes>>20)
	return &Fault{Rule: RuleLimit, Message: message, Hint: "split it, or keep large data outside the API", Position: o.Locate("")}
}

// checkAliases measures what aliases expand to, without expanding them.
func (s *source) checkAliases() *Fault {
	s.hasAliases = mayHaveAliases(s.text)
	if !s.hasAliases {
		return nil
	}
	if s.tree() == nil { // what cannot be measured must not be expanded
		err := cmp.Or(checkYAMLSyntax(s.text), yaml.Unmarshal(s.text, new(yaml.Node)))
		if err == nil {
			return nil
		}
		return s.yamlFault(err)
	}
	meter := aliasMeter{anchored: map[*yaml.Node]extent{}}
	meter.measure(s.tree())
	if meter.culprit == nil {
		return nil
	}
	message := fmt.Sprintf("aliases expand past the limit of %d values", MaxAliasValues)
	if meter.expanded.bytes > MaxAliasBytes {
		message = fmt.Sprintf("aliases expand past the limit of %d MiB", MaxAliasBytes>>20)
	}
	return &Fault{Rule: RuleLimit, Message: message, Hint: aliasHint, Position: s.at(meter.culprit)}
}

type extent struct{ values, bytes int }

func (e *extent) add(other extent) {
	e.values += other.values
	e.bytes += other.bytes
}

type aliasMeter struct {
	anchored map[*yaml.Node]extent
	expanded extent
	culprit  *yaml.Node // the alias that passed a limit
}

func (m *aliasMeter) measure(node *yaml.Node) extent {
	if m.culprit != nil {
		return extent{}
	}
	if node.Kind == yaml.AliasNode {
		m.expanded.add(m.anchored[node.Alias])
		if m.expanded.values > MaxAliasValues || m.expanded.bytes > MaxAliasBytes {
			m.culprit = node
		}
		return m.anchored[node.Alias]
	}
	total := extent{values: 1, bytes: len(node.Value)}
	for _, child := range node.Content {
		total.add(m.measure(child))
	}
	if node.Anchor != "" {
		m.anchored[node] = total
	}
	return total
}

// mayHaveAliases looks for one name after both & and *, which spares most documents a second parse.
func mayHaveAliases(text []byte) bool {
	anchors := namesAfter('&', text)
	if len(anchors) == 0 {
		return false
	}
	for name := range namesAfter('*', text) {
		if anchors[name] {
			return true
		}
	}
	return false
}

func namesAfter(sigil byte, text []byte) map[string]bool {
	var names map[string]bool
	for {
		i := bytes.IndexByte(text, sigil)
		if i < 0 {
			return names
		}
		text = text[i+1:]
		end := 0
		for end < len(text) && isAnchorByte(text[end]) {
			end++
		}
		if end == 0 {
			continue
		}
		if names == nil {
			names = map[string]bool{}
		}
		names[string(text[:end])] = true
	}
}

func isAnchorByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}
